//go:build linux

package survey

import (
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
	"github.com/airlock/airlock/outer/internal/survey/glob"
	"github.com/airlock/airlock/outer/internal/trust"
)

const (
	// maxSSHFiles bounds the files that are followed from one ssh_config.
	maxSSHFiles = 100
	maxSSHSize  = 16 << 20
	// nobody owns the files of root if Airlock itself runs in a user namespace.
	nobody = 65534
)

// sshFiles shows ssh its settings, from /etc/ssh or from one home's hidden .ssh.
type sshFiles struct {
	survey *surveyor
	rules  []plan.Rule     // the survey's, before any for ssh
	dir    string          // canonical; relative includes start here
	home   string          // empty for the system's settings
	shown  map[string]bool // has each name that was tried
}

// addSSHSettings lets ssh work as on the host, but for its keys.
func (s *surveyor) addSSHSettings() error {
	rules := s.rules
	system := sshFiles{survey: s, rules: rules, dir: "/etc/ssh", shown: map[string]bool{}}
	system.config("/etc/ssh/ssh_config", true)
	if s.strict() {
		return nil
	}
	for _, home := range s.scope.homes {
		dir, err := hostfs.Lookup(home + "/.ssh")
		if err != nil || !dir.IsDir() || s.scope.Trust.Is(trust.Granted, dir.Path) || s.scope.Trust.FirstLink(trust.Suspect, dir.Links) != "" {
			continue
		}
		user := sshFiles{survey: s, rules: rules, dir: dir.Path, home: home, shown: map[string]bool{}}
		user.config(dir.Path+"/config", true)
		user.publicKeys("known_hosts")
		if len(s.policy.AllowSockets) > 0 { // IdentityFile picks an agent's key by its public half.
			user.publicKeys("*.pub")
		}
	}
	return nil
}

// config shows a configuration file and those that it includes. Unless trusted,
// a sandbox may have written the line that names it.
func (f *sshFiles) config(name string, trusted bool) {
	entry, original, ok := f.read(name, trusted)
	if !ok {
		return
	}
	s := f.survey
	outside := f.home != "" && !f.inDotSSH(entry.Path)
	text := f.rewrite(original, trusted && (!outside || !s.scope.Trust.Is(trust.Suspect, entry.Path)))

	rule := plan.Rule{Access: plan.Redact, Content: text, Unwatched: true, Origin: plan.Origin{Name: "ssh's settings"}}
	if f.home != "" && !s.scope.granted(f.dir) && !s.scope.granted(entry.Path) {
		rule.Content = credentials.RedactSSH(text)
	}
	if outside && rule.Content != text {
		s.guard(entry.Path, rule)
	}
	// In a user namespace root's files seem to be nobody's, and ssh refuses such a file, except for this one.
	badOwner := name != "/etc/ssh/ssh_config" && !entry.Mine() && (entry.Owner == 0 || entry.Owner == nobody)
	if !f.reveal(name, rule) && (badOwner || text != original) {
		s.showCopy(entry, text)
	}
}

// rewrite shows the files that a configuration names, and returns it as it has to be inside.
func (f *sshFiles) rewrite(config string, trusted bool) string {
	var text strings.Builder
	for line := range strings.Lines(config) {
		switch keyword, values := credentials.SSHOption(line); {
		case keyword == "controlpath": // The socket could be neither made nor reached.
			text.WriteString("# ")
		case keyword == "include":
			line = f.include(line, values, trusted)
		case keyword == "userknownhostsfile" && trusted:
			f.publicKeys(values...)
		}
		text.WriteString(line)
	}
	return text.String()
}

// include shows the files of an Include line, and returns the line to put in its place.
func (f *sshFiles) include(line string, patterns []string, trusted bool) string {
	var names []string
	for _, name := range f.glob(patterns) {
		if f.config(name, trusted); (f.shown[name] || !f.inDotSSH(name)) && !strings.ContainsAny(name, "\"\\\r\n") {
			names = append(names, name)
		}
	}
	if !slices.ContainsFunc(patterns, glob.HasMeta) || !slices.ContainsFunc(names, f.inDotSSH) {
		return line
	}
	// A hidden folder cannot be listed, so ssh needs the names.
	return `Include "` + strings.Join(names, `" "`) + "\"\n"
}

// publicKeys shows the lists of keys that ssh needs once it can connect.
func (f *sshFiles) publicKeys(patterns ...string) {
	if !f.survey.online() && len(f.survey.policy.HostPorts) == 0 {
		return
	}
	for _, name := range f.glob(patterns) {
		rule := plan.Rule{Access: plan.Read, Unwatched: true, Origin: plan.Origin{Name: "ssh's settings"}}
		if entry, text, ok := f.read(name, true); ok {
			if len(entry.Links) > 0 {
				rule.Access, rule.Content = plan.Redact, text
			}
			f.reveal(name, rule)
		}
	}
}

// read returns a file that may be shown, once. Any other stays as the policy
// has it, so a failure to look exposes nothing.
func (f *sshFiles) read(name string, trusted bool) (entry hostfs.Entry, text string, ok bool) {
	if _, tried := f.shown[name]; tried || len(f.shown) == maxSSHFiles {
		return entry, "", false
	}
	entry, err := hostfs.Lookup(name)
	// A copy of another user's file could show what root reads here, and cannot inside.
	if err == nil && (trusted || entry.Mine() && !f.inDotSSH(name)) && f.mayShow(name, entry) {
		text, ok = readStored(entry.Path)
	}
	f.shown[name] = ok && !strings.Contains(text, "PRIVATE KEY--") && !strings.Contains(text, "PuTTY-User-Key-File")
	return entry, text, f.shown[name]
}

// mayShow reports whether no sandbox could have chosen what name leads to, and no other rule protects it.
func (f *sshFiles) mayShow(name string, entry hostfs.Entry) bool {
	model := f.survey.scope.Trust
	exposedLinks := slices.DeleteFunc(slices.Clone(entry.Links), f.inDotSSH)
	if !entry.IsRegular() || model.Reaches(trust.Granted, entry) || f.home != "" && model.FirstLink(trust.Suspect, exposedLinks) != "" {
		return false
	}
	return !slices.ContainsFunc(f.rules, func(r plan.Rule) bool {
		// Only what lies in .ssh may lead past the rules for .ssh.
		ours := r.Rank == plan.BuiltIn && r.Origin.Exposes == credentials.SSHKeys
		return r.Kind == plan.Bind && r.Access >= plan.Redact &&
			(plan.Within(entry.Path, r.Source) && (!ours || len(exposedLinks) > 0) || plan.Within(name, r.Source) && !ours)
	})
}

func (f *sshFiles) inDotSSH(name string) bool { return f.home != "" && plan.Within(name, f.dir) }

// reveal adds the rule for name if that lies in the hidden .ssh, and reports whether it does.
func (f *sshFiles) reveal(name string, rule plan.Rule) bool {
	granted := slices.ContainsFunc(f.rules, func(r plan.Rule) bool {
		return r.Effect == plan.Grant && r.Shows(r.Dest) && f.inDotSSH(r.Dest) && plan.Within(name, r.Dest)
	})
	if !f.inDotSSH(name) || granted {
		return false
	}
	rule.Source = name
	f.survey.add(rule)
	return true
}

// glob returns the files that the values of an Include name.
func (f *sshFiles) glob(patterns []string) (names []string) {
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

// readStored reads a file unless it is in a procfs, where it would tell of this process or the host.
func readStored(canonical string) (text string, ok bool) {
	file, err := hostfs.OpenRegular(canonical)
	if err != nil {
		return "", false
	}
	defer func() { _ = file.Close() }()
	var fs unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &fs) != nil || fs.Type == unix.PROC_SUPER_MAGIC {
		return "", false
	}
	data, err := io.ReadAll(io.LimitReader(file, maxSSHSize))
	return string(data), err == nil
}
