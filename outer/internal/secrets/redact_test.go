package secrets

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
	{"pip", redactINI, "[global]\r\nextra-index-url =\r\n  https://«token@»a/simple\r\n  https://«u:p=@»b/simple\r\nproxy = «u:p@»h:1\r\n"},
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
	{"gradle", redactProperties, "org.gradle.jvmargs=-Xmx2g\nossrhPassword=«a\\\n  b»\ngpr.key : «t»\nsigning.password «p»\nrepo=https://r\n"},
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
