package filecmd

import (
	"fmt"
	"path"
	"strings"
)

// Access is what file operations may do in a Zone. It only narrows what the
// mounts allow: a wrong Map grants nothing that a command does not have.
type Access int

// The kinds of access.
const (
	Outside       Access = iota // nothing: it is beyond the writable mounts
	HiddenOutside               // nothing: it is beyond them, and hidden too
	Ephemeral                   // nothing: it would vanish with the operation's sandbox
	Hidden
	ReadOnly
	Writable
)

// Inside reports whether the zone lies within the writable mounts.
func (a Access) Inside() bool { return a >= Hidden }

// Zone is the part of the tree that one mount shows: its path and all beneath,
// less what deeper zones cover.
type Zone struct {
	Path   string
	Access Access
	Rule   string // such as "--hide .env"
}

// Map holds a sandbox's zones by their paths, which are canonical.
type Map map[string]Zone

// At returns the zone that the canonical path lies in.
func (m Map) At(canonical string) Zone {
	for ; ; canonical = path.Dir(canonical) {
		if zone, ok := m[canonical]; ok || !path.IsAbs(canonical) || canonical == "/" {
			return zone
		}
	}
}

// ReadAnywhere makes all that a command can read at least ReadOnly.
func (m Map) ReadAnywhere() {
	m["/"] = Zone{Path: "/", Access: m["/"].Access, Rule: m["/"].Rule}
	for path, zone := range m {
		if zone.Access == HiddenOutside {
			zone.Access = Hidden
		} else if !zone.Access.Inside() {
			zone.Access = ReadOnly
		}
		m[path] = zone
	}
}

// Each zone has a variable of its own, since the kernel bounds the length of one.
const (
	zonePrefix = "AIRLOCK_ZONE_"
	zoneFormat = zonePrefix + "%d=%d %q %q"
)

// Environ encodes m as an environment.
func (m Map) Environ() (env []string) {
	for _, zone := range m {
		env = append(env, fmt.Sprintf(zoneFormat, len(env), zone.Access, zone.Path, zone.Rule))
	}
	return env
}

// MapFrom decodes the zones of an environment.
func MapFrom(env []string) (Map, error) {
	m := Map{}
	for _, variable := range env {
		if !strings.HasPrefix(variable, zonePrefix) {
			continue
		}
		var zone Zone
		if _, err := fmt.Sscanf(variable, zoneFormat, new(int), &zone.Access, &zone.Path, &zone.Rule); err != nil {
			return nil, fmt.Errorf("cannot decode %s: %w", variable, err)
		}
		m[zone.Path] = zone
	}
	return m, nil
}
