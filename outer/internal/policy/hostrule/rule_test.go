package hostrule

import (
	"strings"
	"testing"
)

func TestParseNormalises(t *testing.T) {
	for text, want := range map[string]string{
		"Example.COM.":         "example.com",
		"example.com:0443":     "example.com:443",
		"*.Example.com:443":    "*.example.com:443",
		"Bücher.example":       "xn--bcher-kva.example",
		"ｅxample。com。":         "example.com",
		"_acme.r3---sn.test":   "_acme.r3---sn.test",
		"1.example":            "1.example",
		"192.0.2.1:80":         "192.0.2.1:80",
		"2001:DB8:0::1":        "2001:db8::1",
		"2001:db8::1:443":      "2001:db8::1:443",
		"[2001:db8::1]":        "2001:db8::1",
		"[2001:db8::1]:443":    "[2001:db8::1]:443",
		"[::ffff:c000:201]:80": "192.0.2.1:80",
	} {
		if rule, err := Parse(text); err != nil || rule.String() != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", text, rule, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for want, texts := range map[string][]string{
		"empty":          {"", ":80", "*."},
		"not a URL":      {"https://example.com"},
		"prefix length":  {"example.com/a", "10.0.0.0/8"},
		"bare *":         {"*", "*:443"},
		"*.example.com":  {"*example.com", "a.*.com", ".example.com"},
		"no subdomains":  {"*.192.0.2.1"},
		"control byte":   {"a\x00.example", "a\r\nb", "\xff.example"},
		"1 to 65535":     {"a:", "a:0", "a:65536", "a:+1", "a:http", "[::1]:"},
		"brackets":       {"[::1", "[::1]80", "[example.com]", "[192.0.2.1]"},
		"zone":           {"fe80::1%eth0", "[fe80::1%25eth0]:80"},
		"valid IPv6":     {"a:b:c"},
		"ambiguous":      {"0x7f.1", "2130706433", "0177.0.0.1", "127.1", "0X7F000001", "1.2.3.4.", "１２７.０.０.１"},
		"1 to 63":        {"a..b", "a.b..", strings.Repeat("a", 64)},
		"too long":       {strings.Repeat("a.", 127) + "a", strings.Repeat("ü", 2000)},
		"only letters":   {"user@example.com", "a b", "a,b", `a\b`, "a%2eb"},
		"with a hyphen":  {"--net"},
		"international ": {"a\u202eb.example"},
	} {
		for _, text := range texts {
			if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Parse(%q) = %v; want an error with %q", text, err, want)
			}
		}
	}
}

func TestParseTarget(t *testing.T) {
	if got, err := ParseTarget("[::1]", 80); err != nil || got.String() != "[::1]:80" {
		t.Errorf("with a default port: %v, %v", got, err)
	}
	for _, text := range []string{"example.com", "*.example.com:443"} {
		if got, err := ParseTarget(text, 0); err == nil {
			t.Errorf("ParseTarget(%q) = %v; want an error", text, got)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("*.example.com", "A.example.com.:443")
	f.Add("bücher.example:80", "xn--bcher-kva.example")
	f.Add("192.0.2.1", "[::ffff:192.0.2.1]:1")
	f.Fuzz(func(t *testing.T, ruleText, targetText string) {
		rule, ruleErr := Parse(ruleText)
		target, targetErr := ParseTarget(targetText, 80)
		if ruleErr != nil || targetErr != nil {
			return
		}
		if again, err := Parse(rule.String()); err != nil || again != rule {
			t.Fatalf("rule %q reads back as %q, %v", rule, again, err)
		}
		if again, err := ParseTarget(target.String(), 0); err != nil || again != target {
			t.Fatalf("target %q reads back as %q, %v", target, again, err)
		}
		if !onlyOf(target.String(), "abcdefghijklmnopqrstuvwxyz0123456789-_.:[]") {
			t.Fatalf("target %q is not safe to print or to send on", target)
		}

		labels, suffix := strings.Split(target.Host.String(), "."), strings.Split(rule.host.String(), ".")
		extra := len(labels) - len(suffix)
		want := extra >= 0 && (extra > 0) == rule.subdomains &&
			strings.Join(labels[extra:], ".") == rule.host.String() &&
			(rule.port == 0 || rule.port == target.Port)
		refusal := Set{Allow: []Rule{rule}}.Check(target)
		if (refusal == nil) != want {
			t.Fatalf("%q against %q: %v; want a match: %v", rule, target, refusal, want)
		}
		if refusal != nil && (Set{Allow: rules(t, refusal.Remedy)}).Check(target) != nil {
			t.Fatalf("the remedy %q does not allow %q", refusal.Remedy, target)
		}
		if (Set{Allow: []Rule{rule}, Deny: []Rule{rule}}).Check(target) == nil {
			t.Fatalf("allow beat deny for %q", target)
		}
	})
}
