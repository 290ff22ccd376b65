package hostrule

import (
	"cmp"
	"net/netip"
	"strings"
	"testing"
)

func rules(t *testing.T, list string) (parsed []Rule) {
	t.Helper()
	for _, text := range strings.Fields(list) {
		rule, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		parsed = append(parsed, rule)
	}
	return parsed
}

func TestSet(t *testing.T) {
	const unlisted, loopback = "not in --allow-host", "127.0.0.1 is a loopback address"
	for _, c := range []struct{ allow, deny, target, addr, reason, remedy string }{
		{"", "", "a.test:443", "192.0.2.1", unlisted, "a.test:443"},
		{"", "b.test", "a.test:443", "192.0.2.1", unlisted, "a.test:443"},
		{"a.test", "", "A.test.:22", "192.0.2.1", "", ""},
		{"a.test", "", "a.test:443", "10.0.0.1", "", ""},
		{"a.test", "", "x.a.test:443", "192.0.2.1", unlisted, "x.a.test:443"},
		{"a.test:443", "", "a.test:80", "192.0.2.1", unlisted, "a.test:80"},
		{"*.a.test", "", "x.y.a.test:443", "192.0.2.1", "", ""},
		{"*.a.test", "", "a.test:443", "192.0.2.1", unlisted, "a.test:443"},
		{"*.a.test", "", "xa.test:443", "192.0.2.1", unlisted, "xa.test:443"},
		{"192.0.2.1", "", "a.test:443", "192.0.2.1", unlisted, "a.test:443"},
		{"x.a.test", "*.a.test", "x.a.test:443", "192.0.2.1", "--deny-host *.a.test", ""},
		{"a.test", "a.test:22", "a.test:443", "192.0.2.1", "", ""},
		{"a.test", "192.0.2.1", "a.test:443", "::ffff:192.0.2.1", "--deny-host 192.0.2.1", ""},
		{"a.test", "192.0.2.1", "a.test:443", "64:ff9b::c000:201", "--deny-host 192.0.2.1", ""},
		{"a.test:80", "", "a.test:80", "127.0.0.1", loopback, "127.0.0.1:80"},
		{"a.test 127.0.0.1", "", "a.test:80", "127.0.0.1", loopback, "127.0.0.1:80"},
		{"a.test 127.0.0.1:81", "", "a.test:80", "127.0.0.1", loopback, "127.0.0.1:80"},
		{"a.test 127.0.0.1:80", "", "a.test:80", "127.0.0.1", "", ""},
		{"a.test 127.0.0.1:80", "127.0.0.1", "a.test:80", "127.0.0.1", "--deny-host 127.0.0.1", ""},
		{"127.0.0.1", "", "127.0.0.1:80", "127.0.0.1", loopback, "127.0.0.1:80"},
	} {
		set := Set{Allow: rules(t, c.allow), Deny: rules(t, c.deny)}
		target, err := ParseTarget(c.target, 0)
		if err != nil {
			t.Fatal(err)
		}
		got := set.Check(target)
		if got == nil {
			got = set.CheckAddr(target, netip.MustParseAddr(c.addr), nil)
		}
		if (got == nil) != (c.reason == "") || (got != nil && *got != Refusal{c.reason, c.remedy}) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestClassify(t *testing.T) {
	own := []netip.Addr{netip.MustParseAddr("::ffff:192.0.2.7"), netip.MustParseAddr("2001:db8::7")}
	for want, list := range map[Class]string{
		Public: "192.0.2.1 2001:db8::1 64:ff9b::c000:201 2002:c000:201::1 64:ff9b:1::c000:201 64:ff9b:1:c000:2:100::",
		Private: "10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 192.0.0.8 198.19.0.1 240.0.0.1 fd00::1 fec0::1 2001::1 " +
			"::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 64:ff9b:1:: 64:ff9b:1:a00:0:100::",
		Unspecified: "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0",
		Loopback:    "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 ::127.0.0.1 ::ffff:0:7f00:1 64:ff9b::7f00:1 2002:7f00:1:: 64:ff9b:1:7f00:0:100::",
		Metadata: "169.254.169.254 168.63.129.16 100.100.100.200 192.0.0.192 fd00:ec2::254 fd00:ec2::23 fd20:ce::254 " +
			"fd00:c1::a9fe:a9fe fd00:a9fe:a9fe::1 fd00:42::42 fd00:ec2::254%eth0 64:ff9b:1::a9fe:a9fe 2002:a9fe:a9fe::1 " +
			"64:ff9b:1:a9fe:a9:fe00:: 64:ff9b:1:a9:fe:a9fe:: 64:ff9b:1:0:a9:fea9:fe00:0",
		LinkLocal: "169.254.1.1 fe80::1 fe80::1%eth0",
		Multicast: "224.0.0.1 255.255.255.255 ff02::1",
		ThisHost:  "192.0.2.7 2001:db8::7 64:ff9b::c000:207",
	} {
		for _, text := range strings.Fields(list) {
			if got := Classify(netip.MustParseAddr(text), own); got != want {
				t.Errorf("%s is %s; want %s", text, got, want)
			}
		}
	}
}

func TestPublic(t *testing.T) {
	for _, c := range []struct{ allow, deny, addr, remedy string }{
		{"", "", "192.0.2.1", "allowed"},
		{"", "", "10.0.0.1", "a.test:80"},
		{"", "", "64:ff9b::a00:1", "a.test:80"},
		{"", "", "127.0.0.1", "127.0.0.1:80"},
		{"a.test", "", "10.0.0.1", "allowed"},
		{"10.0.0.1", "", "10.0.0.1", "allowed"},
		{"a.test", "", "169.254.169.254", "169.254.169.254:80"},
		{"", "*.test", "192.0.2.1", ""},
		{"", "192.0.2.1", "192.0.2.1", ""},
	} {
		set, target := Set{Allow: rules(t, c.allow), Deny: rules(t, c.deny), Public: true}, Target{Host{name: "a.test"}, 80}
		if got := cmp.Or(set.Check(target), set.CheckAddr(target, netip.MustParseAddr(c.addr), nil), &Refusal{Remedy: "allowed"}); got.Remedy != c.remedy {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestNameWithoutPort(t *testing.T) {
	set := Set{Allow: rules(t, "*.a.test:443"), Deny: rules(t, "x.a.test y.a.test:22")}
	for name, want := range map[string]Refusal{
		"z.a.test": {}, "y.a.test": {}, "x.a.test": {"--deny-host x.a.test", ""}, "a.test": {"not in --allow-host", "a.test"},
	} {
		if got := cmp.Or(set.CheckName(Host{name: name}), &Refusal{}); *got != want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
