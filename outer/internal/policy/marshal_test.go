package policy

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/airlock/airlock/shared/fault"
)

// some draws a short list without repeats, which is nil when empty.
func some[T any, K comparable](t *rapid.T, element *rapid.Generator[T], key func(T) K) []T {
	return append([]T(nil), rapid.SliceOfNDistinct(element, 0, 3, key).Draw(t, "list")...)
}

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "choice") }

func validPolicy(t *rapid.T) Policy {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{":", ":/", ":rw", "\xff", "\xed\xa0\x80", `\`, `"`, "//", "\r\n", "\u202e"}))
	text := rapid.Map(rapid.SliceOfN(piece, 0, 4), func(pieces []string) string {
		return strings.ReplaceAll(strings.Join(pieces, ""), "\x00", "")
	})
	after := func(prefixes ...string) *rapid.Generator[string] {
		return rapid.Custom(func(t *rapid.T) string { return oneOf(t, prefixes...) + text.Draw(t, "text") })
	}
	path := after("/", "~/", "7")
	optional := func() string { return oneOf(t, "", path.Draw(t, "path")) }
	mount := rapid.Custom(func(t *rapid.T) Mount {
		return Mount{path.Draw(t, "source"), rapid.StringMatching(`/[a-cé ]{1,3}`).Draw(t, "dest"), oneOf(t, false, true)}
	})
	portMap := rapid.Custom(func(t *rapid.T) PortMap {
		return PortMap{rapid.Uint16Min(1).Draw(t, "host"), rapid.Uint16Range(1, 999).Draw(t, "inside")}
	})
	pin := rapid.Custom(func(t *rapid.T) Pin {
		return Pin{
			after("/").Draw(t, "path"), rapid.Uint64().Draw(t, "device"), rapid.Uint64().Draw(t, "inode"),
			rapid.Int64().Draw(t, "birth"), oneOf(t, "", "00ff"),
		}
	})
	p := Policy{
		Profile: oneOf(t, "", ProfileWorkspace, ProfileReadOnly, ProfileStrict), Git: oneOf(t, "", GitRead, GitCommit),
		Net: oneOf(t, "", NetNone, NetHost), UnixSockets: oneOf(t, "", SocketsPrivate, SocketsBrokered, SocketsAny),
		Workspace: optional(), Chdir: optional(), Tmp: optional(), Bwrap: optional(),
		Write: some(t, path, rapid.ID), Read: some(t, path, rapid.ID), Hide: some(t, path, rapid.ID),
		AllowSockets: some(t, path, rapid.ID), Env: some(t, after("A=", "é\xff="), rapid.ID),
		Mounts:      some(t, mount, func(m Mount) string { return m.Dest }),
		Timeout:     time.Duration(rapid.Int64Min(0).Draw(t, "timeout")),
		IdleTimeout: time.Duration(rapid.Int64Min(0).Draw(t, "idle")),
		Memory:      rapid.Int64Range(0, 1<<60-1).Draw(t, "memory"), TmpSize: oneOf[int64](t, 0, 1<<10, 3<<20, 1<<40),
		CPUs: oneOf(t, 0, 0.01, 1.5, 64), Pids: oneOf(t, 0, 1, 4_000_000), Devices: some(t, path, rapid.ID), GPU: oneOf(t, false, true),
		KeepFDs: some(t, rapid.IntRange(3, 1<<31-1), rapid.ID), Pins: some(t, pin, rapid.ID),
		ClearEnv: oneOf(t, false, true), NoProc: oneOf(t, false, true), Explain: oneOf(t, false, true),
	}
	if p.Net != NetHost {
		p.AllowHosts, p.DenyHosts = some(t, after("a"), rapid.ID), some(t, after("*."), rapid.ID)
		p.Publish = some(t, portMap, func(m PortMap) uint16 { return m.Host })
		p.HostPorts = some(t, rapid.Uint16Min(1000), rapid.ID)
		p.AllowRegistries = some(t, rapid.SampledFrom([]Registry{RegistryNPM, RegistryMaven}), rapid.ID)
		p.Secrets = oneOf(t, nil, []Secret{{"A", []string{"a", "*.b:1"}}, {"B", []string{"[::1]:2"}}})
	}
	return p
}

func TestMarshalRoundTrips(t *testing.T) {
	schema := compiledSchema(t)
	rapid.Check(t, func(t *rapid.T) {
		want := validPolicy(t)
		given := want
		given.Inner, given.Sources = "/inner", []Source{{Kind: SourceFlags}}
		written, err := given.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		var got Policy
		if err := got.Merge("p.json", written); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s reads back as %+v, %v", written, got, err)
		}
		if err := conforms(schema, string(written)); err != nil {
			t.Fatalf("%s: %v", written, err)
		}
		if line := strings.ReplaceAll(string(written), "\n", ""); fault.Printable(line) != line {
			t.Fatalf("%q is not safe to print", written)
		}
	})
}

func TestMarshalWritesNothingThatMergeWouldRefuse(t *testing.T) {
	_, err := (&Policy{Hide: []string{strings.Repeat("a", maxFileSize)}}).Marshal()
	wantRefusal(t, err, fault.LimitExceeded, "1 MiB")
}

func TestEveryFieldHasASetting(t *testing.T) {
	const notSettings = 3 // Inner, Pins and Sources
	if fields := reflect.TypeFor[Policy]().NumField(); fields != len(Settings())+notSettings {
		t.Errorf("%d fields, but %d settings", fields, len(Settings()))
	}
}
