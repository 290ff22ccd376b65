// Package agent runs a coding agent by its preset: a policy file with one more key, "agent".
//
// The agent never gets its own folder on the host, such as ~/.claude. It gets
// one for each workspace, which Airlock keeps and fills:
//
//   - settings.go links and copies the user's settings into it;
//   - history.go copies the host's sessions of that workspace;
//   - login.go keeps the login the same on both sides.
//
// The login is all that ever goes back to the host, and only the fields that the preset names.
package agent

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/shared/fault"
)

//go:embed presets/*.json
var builtIn embed.FS

const suffix = ".json"

// Preset describes one agent. docs/presets.md is the reference for its keys.
type Preset struct {
	Name   string        `json:"-"`
	File   string        `json:"-"` // empty for one that is built in
	Text   string        `json:"-"`
	Policy policy.Policy `json:"-"`

	Summary   string   `json:"summary"`
	Command   []string `json:"command"`
	APIs      []API    `json:"apis"`
	LoginPort uint16   `json:"login-port"`
	Quiet     []string `json:"quiet"`

	Folder  string              `json:"folder"`
	MovedBy string              `json:"moved-by"`
	Create  map[string][]string `json:"create"`
	Link    []string            `json:"link"`
	Copy    []string            `json:"copy"`
	History []History           `json:"history"`
	Logins  []Login             `json:"logins"`
}

// API is one service that the agent calls.
type API struct {
	Hosts       []string `json:"hosts"`
	OtherHosts  []string `json:"other-hosts"`
	Keys        []string `json:"keys"`
	BaseURL     string   `json:"base-url"`
	BaseURLArgs []string `json:"base-url-args"`
}

// History names the host's sessions of a workspace.
type History struct {
	Files      string `json:"files"`
	Containing string `json:"containing"`
}

// Login is a JSON file of which some fields are the same inside and on the host.
type Login struct {
	File     string `json:"file"`
	OnHost   string `json:"on-host"`
	Fields   Fields `json:"fields"`
	Settings Fields `json:"settings"`
}

// Names lists the presets that are built in, and those in dir unless that is empty.
func Names(dir string) ([]string, error) {
	entries, err := builtIn.ReadDir("presets")
	if err == nil && dir != "" {
		var own []fs.DirEntry
		own, err = os.ReadDir(dir)
		entries = append(entries, own...)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.PolicyInvalid, "cannot list your presets: %v", err).WithHint("repair or remove the folder, or pass --no-config")
	}
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), suffix); ok && isName(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// isName is true of what can also name a sandbox and a folder.
func isName(name string) bool {
	other := func(r rune) bool { return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789-_", r) }
	return name != "" && len(name) <= 32 && name[0] != '-' && name[0] != '_' && !strings.ContainsFunc(name, other)
}

// Load returns a preset. One in dir takes the place of one that is built in.
func Load(dir, name string) (*Preset, error) {
	names, err := Names(dir)
	if err != nil {
		return nil, err
	} else if !slices.Contains(names, name) {
		return nil, unknown(name, names)
	}
	if file := path.Join(dir, name+suffix); dir != "" {
		if text, found, err := policy.ReadUserFile(file); err != nil {
			return nil, err
		} else if found {
			return parse(name, policy.Source{Kind: policy.SourceUserFile, Path: file}, text)
		}
	}
	text, err := builtIn.ReadFile("presets/" + name + suffix)
	if err != nil {
		return nil, err
	}
	return parse(name, policy.Source{Kind: policy.SourcePreset}, text)
}

func unknown(name string, names []string) error {
	err := fault.New(fault.PolicyInvalid, "there is no preset for an agent named %q", name)
	if near := policy.Nearest(name, names); near != "" {
		return err.WithHint("did you mean `airlock agent %s`?", near)
	}
	return err.WithHint("the presets are %s; add your own as agents/NAME.json beside your policy file, with a NAME of a-z, 0-9, - and _", strings.Join(names, ", "))
}

func parse(name string, source policy.Source, text []byte) (*Preset, error) {
	p := &Preset{Name: name, File: source.Path, Text: string(text)}
	if err := p.Policy.MergeWith(source.String(), text, map[string]func([]byte) error{"agent": p.decode}); err != nil {
		return nil, err
	}
	if p.Command == nil {
		return nil, fault.New(fault.PolicyInvalid, "%s: the key \"agent\" is missing", source).WithHint("`airlock agent claude --no-config --dry-run` shows an example")
	}
	p.Policy.Sources = []policy.Source{source}
	return p, nil
}

func (p *Preset) decode(value []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(p); err != nil {
		return err
	}
	names := slices.Concat(p.Link, p.Copy)
	for _, history := range p.History {
		names = append(names, history.Files)
	}
	for _, login := range p.Logins {
		if names = append(names, login.File); len(login.Fields) == 0 {
			return fmt.Errorf("the login %q has no fields", login.File)
		}
	}
	for _, name := range names {
		if _, err := path.Match(name, ""); err != nil || !fs.ValidPath(name) || name == "." {
			return fmt.Errorf("%q is not a path or a pattern within the folder", name)
		}
	}
	switch {
	case len(p.Command) == 0 || p.Command[0] == "":
		return errors.New("the command is missing")
	case p.Folder == "" && (len(names)+len(p.Create) > 0 || p.MovedBy != ""):
		return errors.New("the folder is missing")
	case p.MovedBy == "" && len(p.Link)+len(p.Copy) > 0:
		return errors.New("link and copy need moved-by, since the host's folder is otherwise covered")
	}
	for _, api := range p.APIs {
		if len(api.Keys) > 0 && len(api.Hosts) == 0 && api.BaseURL == "" {
			return fmt.Errorf("%s needs hosts or a base-url to be sent to", api.Keys[0])
		}
	}
	return nil
}
