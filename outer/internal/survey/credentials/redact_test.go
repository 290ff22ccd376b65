package credentials

import (
	"strings"
	"testing"
)

// In each sample «secret» must vanish, and «secret¦other» must become other.
var samples = []struct {
	name   string
	redact func([]byte) []byte
	file   string
}{
	{"npmrc", redactINI, `@corp:registry=https://«u:p@»r:8443/npm/
//r:8443/npm/:_authToken=«npm_abc=»
//r/:_password = «"cGFzcw=="»
; _auth=«old»
//other/:_authToken=${NPM_TOKEN}
always-auth=true
https-proxy="«u:p@»proxy:3128"
key=«"-----BEGIN PRIVATE KEY-----\nabc"»`},
	{"references", redactINI, `a=https://ci:${TOKEN}@r/ https://${USER}:${TOKEN}@r/ https://$CI_TOKEN@r/ https://${TOKEN}:x-oauth-basic@r/
b=https://«${USER}:p@»r/ https://«ci:${TOKEN:-p}@»r/ https://«ci:p${X}@»r/ https://«ci:$ecret@»r/ https://r:${PORT}/@scope
c=https://r/?a=1&access_token=«t»&b=2 https://r/?token=${TOKEN}
proxy=u:${PW}@h:1
password=$TOKEN
password=«$3cret»
password=«$ecretPassword»`},
	{"pip with colons", redactPip, "[global]\nproxy: «u:pw=@»h:1\nproxy =\n  «u:pw@»h\nindex-url: https://«u:p@»r\npassword: «p»\ntimeout: 1\n"},
	{"git helpers", redactGit, `[credential]
	helper = "!f() { echo username=ci; echo password=$TOKEN; }; f"
	helper = "!f() { test \"$1\" = get && echo \"password=${PW}\"; }; f"
	helper = "!f() { echo \"password=$(pass show git)\"; }; f"
	helper = "!printf 'username=ci\\npassword=%s\\n' \"$PW\""
	helper = cache --timeout=60
	helper = «"!printf 'username=ci\\npassword=%s\\n' p"»
	helper = «"!f() { T=p; echo password=$T; }; f"»
	helper = «"!f() { echo password=$(echo cA== | base64 -d); }; f"»
	helper = «"!f() { echo password=${T:-p}; }; f"»
	helper = «"!f() { echo 'password=$ecret'; }; f"»
	helper = «"!f() { echo password=$A; echo password=p; }; f"»
`},
	{"json", RedactJSON, `{"auth": {"type": "oauth"}, "env": {"A_API_KEY": «"k"¦""», "B_TOKEN": "${B}"},
"headers": {"Authorization": «"Bearer t"¦""»}, "more": {"Authorization": "Bearer ${T}"}, "url": "https://h/?api_key=«k»"}`},
	{"json over lines", RedactJSON, "{\"A_API_KEY\":\r\n «\"k\"¦\"\"», \"token\"\n: «\"t\"¦\"\"», \"auth\":\n {}}"},
	{"json with connection strings", RedactJSON, `{"DB": "Server=h;Password=«p»", "args": ["--token=«t»", "host=h password=«p» user=u"], "hook": "token=$(cat f); x"}`},
	{"odbc", redactINI, "[d]\nUID=u\nPWD=«p»\npwd = «p»\nConn=Server=h;Password=«p»;A=b\n"},
	{"dbt", redactYAML, "d:\n  user: u\n  pass: «p¦\"\"»\n  dsn: host=h password=«p»\n  passthrough: a\n"},
	{"nuget's other spellings", redactXML, `<add key="ClearTextPassword" value="«a>b»" /><add key = "Password" value = '«"p»' />
<add value="«key='a'»"
  key="Password"/><add key="a" value="b>c" />`},
	{"ssh", func(file []byte) []byte { return []byte(RedactSSH(string(file))) }, `Host token
  PasswordAuthentication no
  SetEnv LANG=C
  IdentityFile ~/.ssh/secret_key
  ProxyCommand sshpass -f ~/f ssh -p 22 -W %h:%p jump
  ProxyCommand connect --token-file /f --token $TOKEN --password-stdin %h
«  SetEnv A="b c" API_TOKEN="t u" DB=postgres://u:p@h¦setenv "A=b c" "DB=postgres://h"»
«SetEnv=API_TOKEN=t»
«SetEnv DB="Server=h;Password=p"¦setenv "DB=Server=h;Password="»
«  ProxyCommand sshpass -p p ssh -W %h:%p jump¦proxycommand false»
«ProxyCommand=/bin/sshpass -P assword -vpp ssh jump¦proxycommand false»
«ProxyCommand sh -c 'x;sshpass -p p ssh jump'¦proxycommand false»
«ProxyCommand curl -uu:p jump¦proxycommand false»
«ProxyCommand proxytunnel -P u:p¦proxycommand false»
«ProxyCommand sh -c 'SSHPASS=p sshpass -e ssh jump'¦proxycommand false»
«ProxyCommand ncat --proxy-auth u:p %h %p¦proxycommand false»
«ProxyCommand socat - PROXY:h:%h:%p,proxyauth=u:p¦proxycommand false»
«LocalCommand curl https://u:p@h¦localcommand false»
«KnownHostsCommand curl -H "Authorization: Bearer t" h¦knownhostscommand false»
«RemoteCommand curl -u u:p h¦remotecommand false»
«Match host a exec "login --password p"¦match exec false»
«Host a b # password: p¦host "a" "b"»
«#SetEnv API_TOKEN=old»
`},
	{"terraform", redactTOML, "plugin_cache_dir = \"/c\"\ncredentials \"h\" {\n  token = «\"t\"¦\"\"»\n}\n"},
	{"bundler", redactYAML, "---\nBUNDLE_JOBS: \"4\"\nBUNDLE_GEMS__CORP__COM: «\"u:p\"¦\"\"»\nBUNDLE_HTTPS://GEMS__CORP__COM/: «\"u:p\"¦\"\"»\n"},
	{"nuget", redactXML, `<add key="corp" value="https://r/" /><add key="ClearTextPassword" value="«p»" /><add key="Password" value="%PW%" />
<apikeys><add key="https://r/" value="«k»" /></apikeys>`},
	{"pip", redactPip, "[global]\r\nextra-index-url =\r\n  https://«token@»a/simple\r\n  https://«u:p=@»b/simple\r\nproxy = «u:p@»h:1\r\n"},
	{"go", redactINI, "GOPROXY=https://«u:p@»a,direct\nGOPRIVATE=corp\nGOAUTH=netrc\n"},
	{"git", redactGit, `[user]
	email = me@example.com
	signingKey = ABC
[url "https://«x:t@»h/"]
	insteadOf = ssh://git@h/
[http "https://h/"] extraHeader = «Authorization: \
	Bearer t»
[credential]
	helper = store
	helper = «"!f() { echo password=p; }; f"»
[github]
	token = «t»
`},
	{"yarn", redactYarn, "registry \"https://r/\"\n\"//r/:_authToken\" «\"t\"¦\"\"»\n"},
	{"yarn berry", redactYAML, `npmRegistryServer: "https://«u:p@»r"
npmAuthToken: «t¦""»
npmAlwaysAuth: true
httpsProxy: «u:p@»h:1
npmAuthIdent: "${USER}:${PW}"
npmAuthIdent: «user:a,b¦""»
# don't use npmAuthToken: «'old'¦""»
npmScopes:
  a:
    npmAuthIdent: «>-
      u:p¦""»
    npmRegistryServer: https://r
  b: {npmAuthToken: «'t'¦""», npmAlwaysAuth: true}
  c:
    npmAuthToken: ${TOKEN:-}
  d:
    npmAuthToken: «"${TOKEN:-t}"¦""»
`},
	{"cargo", redactTOML, `# Don't share.
registry.token = «"t"¦""»
[registries]
a = { index = "sparse+https://«u:p@»r/?token=", token = «'t'¦""» }
[registries.b]
credential-provider = "cargo:token"
"token" = «"""
t"""¦""»
[http]
proxy = "«u:p@»h:1"
[env]
API_KEY = «{ value = "}t", force = true }¦""»
`},
	{"gradle", redactProperties, "org.gradle.jvmargs=-Xmx2g -Dhttps.proxyPassword=«p»\nossrhPassword=«a\\\n  b»\ngpr.key : «t»\nsigning.password «p»\nrepo=https://r\n"},
	{"maven", redactXML, `<settings><server><id>r</id><password>«p»</password><passphrase>«<![CDATA[</p>]]>»</passphrase>
<password/><password>${env.P}</password><!-- <password>«old»</password> -->
<httpHeaders><property><name>Private-Token</name><value>«t»</value></property></httpHeaders></server>
<value>kept</value><url>https://«u:p@»r/</url></settings>`},
}

func beforeAndAfter(sample string) (before, after string) {
	for sample != "" {
		plain, rest, _ := strings.Cut(sample, "«")
		marked, rest, _ := strings.Cut(rest, "»")
		secret, replacement, _ := strings.Cut(marked, "¦")
		before, after, sample = before+plain+secret, after+plain+replacement, rest
	}
	return before, after
}

func TestRedact(t *testing.T) {
	for _, sample := range samples {
		before, after := beforeAndAfter(sample.file)
		if got := string(sample.redact([]byte(before))); got != after {
			t.Errorf("%s: got\n%s\nwant\n%s", sample.name, got, after)
		}
		if got := string(sample.redact([]byte(after))); got != after {
			t.Errorf("%s: a file without secrets became\n%s", sample.name, got)
		}
	}
}

// Whatever a file holds, redacting it only ever takes lines away.
func FuzzRedact(f *testing.F) {
	for _, sample := range samples {
		before, _ := beforeAndAfter(sample.file)
		f.Add(before)
	}
	f.Fuzz(func(t *testing.T, file string) {
		for _, sample := range samples {
			if got := string(sample.redact([]byte(file))); strings.Count(got, "\n") > strings.Count(file, "\n") {
				t.Errorf("%s: %q became %q", sample.name, file, got)
			}
		}
	})
}
