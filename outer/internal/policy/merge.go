package policy

import (
	"strconv"

	"github.com/tailscale/hujson"

	"github.com/airlock/airlock/shared/fault"
)

const (
	maxFileSize = 1 << 20
	fileVersion = 1
)

// Merge applies the text of a policy file on top of p; name is for messages.
// After an error p is unchanged.
func (p *Policy) Merge(name string, data []byte) error { return p.MergeWith(name, data, nil) }

// MergeWith is Merge for a file that may have more keys. Their functions get the value as standard JSON.
func (p *Policy) MergeWith(name string, data []byte, more map[string]func(value []byte) error) error {
	if len(data) > maxFileSize {
		return tooLarge(name)
	}
	d := document{name: name, text: normalize(data)}
	root, err := d.parse()
	if err != nil {
		return err
	}
	members, err := d.members(root, "a policy")
	if err != nil {
		return err
	}
	// The version comes first, because it explains the unknown keys of a newer file.
	if version, found := find(members, "version"); found {
		if err := d.checkVersion(version.value); err != nil {
			return err
		}
	}
	next := p.Clone()
	for _, m := range members {
		if take := more[m.key]; take != nil {
			m.value.Standardize()
			if err := take(m.value.Pack()); err != nil {
				return d.refuse(m.offset, "%s: %v", m.key, err)
			}
		} else if err := d.mergeMember(&next, m); err != nil {
			return err
		}
	}
	next.dropRepeats()
	*p = next
	return nil
}

// Over returns the policy that applying p on top of base gives.
func (p *Policy) Over(base Policy) (Policy, error) {
	next := base.Clone()
	for _, setting := range Settings() {
		for _, text := range setting.values(p) {
			if err := setting.apply(&next, setting.Name, text); err != nil {
				return *p, err
			}
		}
	}
	next.dropRepeats()
	next.Inner, next.Pins, next.Sources = p.Inner, append(next.Pins, p.Pins...), append(next.Sources, p.Sources...)
	return next, nil
}

func tooLarge(name string) error {
	return fault.New(fault.LimitExceeded, "%s is larger than the limit of 1 MiB for a policy file", name).
		WithHint("replace long lists of paths with their folders or with globs")
}

func (d document) checkVersion(value hujson.Value) error {
	text, err := d.flagText(value, "version", Syntax{Placeholder: "N", Number: `"type": "integer"`})
	if err != nil {
		return err
	}
	switch version, _ := strconv.Atoi(text); { // What is no number counts as 0.
	case version == fileVersion:
		return nil
	case version > fileVersion:
		return d.refuse(value.StartOffset, "version %s is newer than this Airlock, which reads version %d", shorten(text), fileVersion).
			WithHint("upgrade Airlock")
	default:
		return d.refuse(value.StartOffset, "version %q: must be %d", shorten(text), fileVersion).
			WithHint("it is the version of the file's format, and may be left out")
	}
}

func (d document) mergeMember(p *Policy, m member) error {
	switch m.key {
	case "version":
		return nil
	case "$schema":
		_, err := d.str(m.value, m.key)
		return err
	case "pins":
		return d.mergePins(p, m.value)
	case "report", "dry-run", "policy", "no-config":
		return d.commandOnly(m, "--"+m.key)
	case "agent":
		return d.refuse(m.offset, "this is an agent's preset, not a plain policy file").
			WithHint("put it in the folder agents beside your policy file, and run it with `airlock agent NAME`")
	case "c":
		return d.commandOnly(m, "-c")
	}
	setting, known := lookup(m.key)
	if !known {
		return d.unknownKey(m, append(names(Settings()), "version", "pins", "$schema"))
	}
	values := []hujson.Value{m.value}
	if setting.List {
		values = elements(m.value)
	}
	for _, value := range values {
		text, err := d.flagText(value, m.key, setting.Syntax)
		if err != nil {
			return err
		}
		if err := setting.apply(p, m.key, text); err != nil {
			refusal := fault.From(err)
			return d.refuse(value.StartOffset, "%s", refusal.Message).WithHint("%s", refusal.Hint)
		}
	}
	return nil
}

func (d document) commandOnly(m member, flag string) error {
	return d.refuse(m.offset, "%q is a flag of the command line only, not a key of a policy file", m.key).
		WithHint("remove the key and pass %s", flag)
}
