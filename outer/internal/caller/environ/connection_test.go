package environ

import (
	"strings"
	"testing"
)

func TestConnectionStringsLoseTheirPasswords(t *testing.T) {
	// What stands between the marks must vanish.
	for _, sample := range []string{
		"Server=h;User Id=u;Password=«a b&c»;Encrypt=true",
		"Driver={x}; PWD=«{a;}}b}»;UID=u",
		"Password=«a b»;Server=h",
		"host=h password=«'a \\' b'» dbname=d",
		"host=h password = «p» dbname=d",
		"host=h password= dbname=d",
		"jdbc:postgresql://h/d?user=u&password=«p»&ssl=true",
		"jdbc:sqlserver://h;user=u;password=«p»;a=b",
		"jdbc:oracle:thin:u«/p»@h:1521:d",
		"u«:p@ss»@tcp(h:3306)/d",
		"h:6379,password=«p»",
		"AccountName=a;AccountKey=«aGk=»;EndpointSuffix=s",
		"Endpoint=sb://h/;SharedAccessKey=«k»",
		"https://h/c?sv=1&sig=«s»",
		"access-tokens = «github.com=t»\ncores = 2",
		"--user=u --password=«p» -v",
		"host=h password=${DB_PASSWORD}",
		"--sort-key=size -DMAX_TOKEN=8 --use-token=false",
		"-DA=1 --token-file=/x --password-length=8 --password-store=basic --max-token=5 --no-password=1",
		`pwd=$(pwd); token="$(cat f)"; pwd=$PWD; echo $pwd`,
		"pwd=`pwd`",
		"--secret-key=«k» -v",
		"--client-secret-value=«k»",
		"password2=«$(p»",
		"rs=0:di=01;34:*.token=01;31",
	} {
		before, rest, _ := strings.Cut(sample, "«")
		secret, after, _ := strings.Cut(rest, "»")
		kept, dropped := Filter(List{"DB=" + before + secret + after}, false)
		equal(t, kept, "DB="+before+after)
		if (len(dropped) == 1) != (secret != "") {
			t.Errorf("%s: reported %q", sample, dropped)
		}
	}
}

func TestExportedFunctionsStayWhole(t *testing.T) {
	const function = `BASH_FUNC_f%%=() { local token=$(cat "$1"); }`
	kept, _ := Filter(List{function}, false)
	equal(t, kept, function)
}

func FuzzFilter(f *testing.F) {
	f.Add("a=b;password='c")
	f.Fuzz(func(t *testing.T, value string) {
		kept, _ := Filter(List{"A=" + value, "GIT_CONFIG_KEY_0=credential.helper", "GIT_CONFIG_VALUE_0=" + value}, false)
		if len(kept.Get("A")) > len(value) {
			t.Errorf("%q grew to %q", value, kept)
		}
	})
}
