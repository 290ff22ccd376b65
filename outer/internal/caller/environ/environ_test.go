package environ

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func equal[S ~[]string](t *testing.T, got S, want ...string) {
	t.Helper()
	if !slices.Equal([]string(got), want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestList(t *testing.T) {
	l := List{"A=1", "AB=\xff=", "A=2", "E="}
	equal(t, l.With("C=3", "AB=4"), "A=2", "AB=4", "E=", "C=3")
	equal(t, l.Without("A"), "AB=\xff=", "E=")
	equal(t, l, "A=1", "AB=\xff=", "A=2", "E=")
	equal(t, []string{l.Get("A"), l.Get("AB"), l.Get("B")}, "2", "\xff=", "")
	if _, set := l.Lookup("E"); !set {
		t.Error("an empty variable is set")
	}
}

func TestGrant(t *testing.T) {
	host := List{"TOKEN=t", socketDenies + "=[]"}
	equal(t, List{"A=1"}.Grant(host, []string{"TOKEN", "UNSET", "A=", socketDenies, socketDenies + "=[]"}), "A=", "TOKEN=t")
}

func TestIsSecret(t *testing.T) {
	for want, names := range map[bool]string{
		true: `GITHUB_TOKEN AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID OPENAI_API_KEY STRIPE_KEY PGPASSWORD MYSQL_PWD DB_PASS
			npm_config_//r/:_authToken npm_config__auth GOOGLE_APPLICATION_CREDENTIALS DOCKER_AUTH_CONFIG CI_JOB_JWT
			AZURE_DEVOPS_EXT_PAT ORG_GRADLE_PROJECT_signingKey TOKEN2 OP_SESSION_me APIKey SSHPASS AZURE_STORAGE_CONNECTION_STRING
			DENO_AUTH_TOKENS OTEL_EXPORTER_OTLP_HEADERS OTEL_EXPORTER_OTLP_TRACES_HEADERS ANTHROPIC_CUSTOM_HEADERS TS_AUTHKEY
			ConnectionStrings__Default BUNDLE_GITHUB__COM SLACK_WEBHOOK`,
		false: `GIT_AUTHOR_NAME TOKENIZERS_PARALLELISM KEYBOARD PWD OLDPWD PATH MAX_TOKENS GIT_CONFIG_KEY_0 GIT_ASKPASS
			MONKEY CACHE_KEY SSH_PUBLIC_KEY GOAUTH GOPRIVATE PYTHON_KEYRING_BACKEND CARGO_REGISTRY_CREDENTIAL_PROVIDER _ PASS_THROUGH
			CLAUDE_CODE_MAX_OUTPUT_TOKENS CORS_ALLOWED_HEADERS BUNDLE_BUILD__PG BUNDLE_PATH`,
	} {
		for name := range strings.FieldsSeq(names) {
			if IsSecret(name, "x") != want {
				t.Errorf("IsSecret(%s) = %v", name, !want)
			}
		}
	}
}

func TestStripURLs(t *testing.T) {
	for text, want := range map[string]string{
		"https://u:p@h/simple":                  "https://h/simple",
		"git+HTTPS://token@h/r@v1":              "git+HTTPS://h/r@v1",
		"https://a,https://u:p@b|direct":        "https://a,https://b|direct",
		"postgres://u:p@ss@h:5432/db":           "postgres://h:5432/db",
		"redis://:p@h":                          "redis://h",
		"s3://id:se/cret@bucket":                "s3://bucket",
		"-x http://u:p@a --y http://u:p,q@b me": "-x http://a --y http://b me",
	} {
		if got := StripURLs(text); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
	for text := range strings.SplitSeq("ssh://git@h/r;git@h:r;https://h:8080/@scope/p;http://[::1]/@s;https://h me@h;https://h?to=a@b", ";") {
		if got := StripURLs(text); got != text {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestFilter(t *testing.T) {
	host := List{
		"HOME=/h", "EDITOR=\xff", "junk", "LC_ALL=C", "LC_TOKEN=t", "TMUX=/s", socketDenies + "=[]",
		"https_proxy=u:p@h:1", "DEPLOY=-----BEGIN RSA PRIVATE KEY-----",
	}
	kept, dropped := Filter(host, false)
	equal(t, kept, "HOME=/h", "EDITOR=\xff", "LC_ALL=C", "https_proxy=h:1")
	equal(t, dropped, "DEPLOY", "LC_TOKEN", "TMUX", "https_proxy")

	kept, dropped = Filter(host, true)
	equal(t, kept, "HOME=/h", "LC_ALL=C", "PATH="+defaultPath)
	equal(t, dropped, "DEPLOY", "LC_TOKEN")
}

func TestFilterKeepsGitSettingsConsistent(t *testing.T) {
	kept, dropped := Filter(List{
		"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=http.https://h/.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: t",
		"GIT_CONFIG_KEY_1=user.signingKey", "GIT_CONFIG_VALUE_1=id", "GIT_CONFIG_PARAMETERS='a.b'='c' 'http.extraheader'='t'",
	}, false)
	equal(t, kept, "GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=http.https://h/.extraHeader", "GIT_CONFIG_VALUE_0=",
		"GIT_CONFIG_KEY_1=user.signingKey", "GIT_CONFIG_VALUE_1=id", "GIT_CONFIG_PARAMETERS=")
	equal(t, dropped, "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_VALUE_0")
}

func TestDocsListExactlyTheTable(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/defaults.md")
	if err != nil {
		t.Fatal(err)
	}
	want := "\n| Dropped by | Names |\n|---|---|\n"
	labels := [len(variables)]string{
		"a word that ends in", "a word", "two words in a row", "the last word", "the last of several words", "but not the last two words", "the whole name, of a host socket",
	}
	for i, entries := range &variables {
		want += "| " + labels[i] + " | `" + strings.Join(entries, "`, `") + "` |\n"
	}
	if !strings.Contains(string(page), want+"\n") {
		t.Errorf("docs/defaults.md must have this table:\n%s", want)
	}
}

func BenchmarkFilter(b *testing.B) {
	var host List
	for i := range 100 {
		host = append(host, "SOME_USUAL_NAME_"+strings.Repeat("X", i%10)+string(rune('A'+i/10))+"=/usr/local/bin")
	}
	for b.Loop() {
		Filter(host, false)
	}
}

func TestJavaPropertiesLoseTheirSecrets(t *testing.T) {
	const harmless = "-Xmx1g  -Djavax.net.ssl.trustStorePassword=changeit -Dname='a b'\t-Dtoken"
	kept, dropped := Filter(List{
		`MAVEN_OPTS=-Dhttps.proxyPassword=a "-Dsonar.token=b c" -Ddb.password='d e' -Dx=1`, "JAVA_OPTS=" + harmless, "CFLAGS=-DMAX_TOKEN=8",
	}, false)
	equal(t, kept, "MAVEN_OPTS=-Dhttps.proxyPassword= -Dsonar.token= -Ddb.password= -Dx=1", "JAVA_OPTS="+harmless, "CFLAGS=-DMAX_TOKEN=8")
	equal(t, dropped, "MAVEN_OPTS")
}
