//go:build linux

package survey

import (
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey/glob"
	"github.com/airlock/airlock/outer/internal/trust"
)

const (
	// maxSSHFiles bounds the files that are followed from one ssh_config.
	maxSSHFiles = 100
	// nobody owns the files of root if Airlock itself runs in a user namespace.
	nobody = 65534
)

// sshFiles shows ssh its settings, from /etc/ssh or from one home's hidden .ssh.
type sshFiles struct {
	survey *surveyor
	dir    string // canonical; relative includes start here
	home   string // empty for the system's settings
	seen   []string
}

// addSSHSettings lets ssh work as on the host, but for its keys.
func (s *surveyor) addSSHSettings() error {
	system := sshFiles{survey: s, dir: "/etc/ssh"}
	system.config("/etc/ssh/ssh_config", false)
	if s.strict() {
		return nil
	}
	for _, home := range s.scope.homes {
		dir, err := hostfs.Lookup(home + "/.ssh")
		if err != nil || !dir.IsDir() || s.scope.Trust.Reaches(trust.Granted, dir) {
			continue
		}
		user := sshFiles{survey: s, dir: dir.Path, home: home}
		user.config(dir.Path+"/config", true)
		user.public("known_hosts")
		if len(s.policy.AllowSockets) > 0 { // IdentityFile picks an agent's key by its public half.
			user.public("*.pub")
		}
	}
	return nil
}

// config shows a configuration file and those that it includes.
// checked says that ssh insists on the file being root's or the user's.
func (f *sshFiles) config(name string, checked bool) {
	entry, original, ok := f.read(name)
	if !ok {
		return
	}
	var text strings.Builder
	for line := range strings.Lines(original) {
		switch keyword, values := sshOption(line); keyword {
		case "controlpath": // The socket could be neither made nor reached.
			text.WriteString("# ")
		case "include":
			line = f.include(line, values)
		case "userknownhostsfile":
			f.public(values...)
		}
		text.WriteString(line)
	}
	// In a user namespace root's files seem to be nobody's.
	disowned := checked && !entry.Mine() && (entry.Owner == 0 || entry.Owner == nobody)
	revealed := f.reveal(plan.Rule{Source: name, Access: plan.Redact, Content: text.String()})
	if !revealed && (disowned || text.String() != original) {
		f.survey.showCopy(entry, text.String())
	}
}

// include shows the files of an Include line, and returns the line to put in its place.
func (f *sshFiles) include(line string, patterns []string) string {
	names := f.glob(patterns...)
	for _, name := range names {
		f.config(name, true)
	}
	hidden := func(name string) bool { return f.home != "" && plan.Within(name, f.dir) }
	unquotable := func(name string) bool { return strings.ContainsAny(name, "\"\\\r\n") }
	if !slices.ContainsFunc(patterns, glob.HasMeta) || !slices.ContainsFunc(names, hidden) {
		return line
	}
	// A hidden folder cannot be listed, so ssh needs the names.
	return `Include "` + strings.Join(slices.DeleteFunc(names, unquotable), `" "`) + "\"\n"
}

// public shows the lists of public keys that ssh needs once it can connect.
func (f *sshFiles) public(patterns ...string) {
	if !f.survey.online() && len(f.survey.policy.HostPorts) == 0 {
		return
	}
	for _, name := range f.glob(patterns...) {
		if entry, text, ok := f.read(name); ok && len(entry.Links) > 0 {
			f.reveal(plan.Rule{Source: name, Access: plan.Redact, Content: text})
		} else if ok {
			f.reveal(plan.Rule{Source: name, Access: plan.Read})
		}
	}
}

// read returns a file that may be shown. Any other stays as the policy has it,
// so a failure to look exposes nothing.
func (f *sshFiles) read(name string) (entry hostfs.Entry, text string, ok bool) {
	if len(f.seen) == maxSSHFiles || slices.Contains(f.seen, name) {
		return entry, "", false
	}
	f.seen = append(f.seen, name)
	entry, err := hostfs.Lookup(name)
	if err != nil || !entry.IsRegular() || f.survey.scope.Trust.Reaches(trust.Granted, entry) || f.survey.callerHides(name) || f.survey.callerHides(entry.Path) {
		return entry, "", false
	}
	data, err := readAtMost(entry.Path, 16<<20)
	text = string(data)
	return entry, text, err == nil && !strings.Contains(text, "PRIVATE KEY--") && !strings.Contains(text, "PuTTY-User-Key-File")
}

// reveal adds a rule if its file lies in the hidden .ssh, and reports whether it does.
func (f *sshFiles) reveal(rule plan.Rule) bool {
	name := rule.Source
	granted := slices.ContainsFunc(f.survey.rules, func(r plan.Rule) bool {
		return r.Effect == plan.Grant && r.Shows(r.Dest) && plan.Within(r.Dest, f.dir) && plan.Within(name, r.Dest)
	})
	if f.home == "" || !plan.Within(name, f.dir) || granted {
		return false
	}
	rule.Unwatched, rule.Origin = true, plan.Origin{Name: "ssh's settings"}
	f.survey.add(rule)
	return true
}

// glob returns the files that the values of an Include name.
func (f *sshFiles) glob(patterns ...string) (names []string) {
	for _, pattern := range patterns {
		if rest, ok := strings.CutPrefix(pattern, "~/"); ok && f.home != "" {
			pattern = f.home + "/" + rest
		}
		if rest, ok := strings.CutPrefix(pattern, f.home+"/.ssh/"); ok && f.home != "" {
			pattern = rest
		}
		if !path.IsAbs(pattern) {
			pattern = f.dir + "/" + pattern
		}
		matches, _ := filepath.Glob(path.Clean(pattern)) // To ssh too, a malformed pattern matches nothing.
		names = append(names, matches...)
	}
	return names
}

// sshOption splits a line of ssh_config into its keyword, in lower case, and its values.
func sshOption(line string) (keyword string, values []string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line, " \t=")
	if end < 0 || line[0] == '#' {
		return "", nil
	}
	values, _ = shellquote.Split(strings.TrimLeft(line[end:], " \t=")) // ssh reports an open quote.
	if comment := slices.IndexFunc(values, func(v string) bool { return strings.HasPrefix(v, "#") }); comment >= 0 {
		values = values[:comment]
	}
	return strings.ToLower(line[:end]), values
}

func (s *surveyor) callerHides(hostPath string) bool {
	return slices.ContainsFunc(s.rules, func(r plan.Rule) bool {
		return r.Rank == plan.Caller && r.Access == plan.Hide && plan.Within(hostPath, r.Source)
	})
}

// readAtMost is hostfs.ReadSmall with another limit.
func readAtMost(canonical string, limit int64) ([]byte, error) {
	file, err := hostfs.OpenRegular(canonical)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}
