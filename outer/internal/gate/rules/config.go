package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

// plainLine matches a line as git itself writes one, which every parser reads in the same way.
var plainLine = sync.OnceValue(func() *regexp.Regexp {
	const text = `([^"\\\x00-\x1f]|\\["\\nt])`
	return regexp.MustCompile(`^(\t? *([#;][^\x00\r\\]*)?|\[[A-Za-z]+( "([^"\\\x00-\x1f]|\\["\\])*")?\]|\t? *[A-Za-z][-A-Za-z0-9]* ?= ?("` + text + `*"|([^"\\\x00-\x1f#;]|\\["\\nt])*))$`)
})

// parseNewConfig parses a file in which only the lines that were there before may be spelled in other ways.
func (d *decision) parseNewConfig(content []byte) (gitfile.Config, error) {
	old := setOf(strings.Split(string(d.read(d.name)), "\n"))
	for line := range strings.SplitSeq(string(content), "\n") {
		if !old[line] && !plainLine().MatchString(line) {
			return nil, refuse("the line %q is not as git writes one", line)
		}
	}
	return gitfile.ParseConfig(content)
}

func checkConfig(d *decision, content []byte) error {
	before, err := gitfile.ParseConfig(d.read(d.name))
	if err != nil {
		return err
	}
	after, err := d.parseNewConfig(content)
	if err != nil {
		return err
	}
	c := configChange{decision: d, before: before, after: after}
	if renamed := c.followRename(string(content)); renamed != "" {
		d.verdict.Content = []byte(renamed)
		if c.after, err = gitfile.ParseConfig(d.verdict.Content); err != nil {
			return err
		}
	}
	return cmp.Or(c.checkFixed(), c.checkValues(), c.checkRemoteNames(), c.checkStillCheckedOut())
}

type configChange struct {
	*decision
	before, after gitfile.Config
}

// checkFixed makes sure that the settings which are not on the allow list stay as they are, in their order.
func (c *configChange) checkFixed() error {
	fixed := func(settings gitfile.Config) gitfile.Config {
		return slices.DeleteFunc(slices.Clone(settings), func(s gitfile.Setting) bool { return c.valueTest(s) != nil })
	}
	before, after := fixed(c.before), fixed(c.after)
	for i := range max(len(before), len(after)) {
		if i < len(after) && (i >= len(before) || !slices.Contains(before, after[i])) {
			return refuse("%s is not among the settings that are known to be harmless", after[i].Key)
		} else if i >= len(after) || before[i] != after[i] {
			return refuse("%s cannot be moved or removed", before[i].Key)
		}
	}
	return nil
}

// checkValues judges those that are new. A value keeps its right when its branch or remote is renamed.
func (c *configChange) checkValues() error {
	anonymous := func(s gitfile.Setting) gitfile.Setting { s.Key = pattern(s); return s }
	old := map[gitfile.Setting]bool{}
	for _, s := range c.before {
		old[anonymous(s)] = true
	}
	for _, s := range c.after {
		if test := c.valueTest(s); test != nil && !old[anonymous(s)] && (s.Bare || !test(s.Value)) {
			return refuse("%s cannot be %q", s.Key, s.Value)
		}
	}
	for _, key := range []string{"core.repositoryformatversion", "extensions.worktreeconfig"} {
		if was := c.before.Last(key); was != "" && was != "0" && was != "false" && c.after.Last(key) != was && !c.isBlankModule() {
			return refuse("%s cannot be lowered or removed", key)
		}
	}
	return nil
}

// checkStillCheckedOut makes a denial of `submodule deinit`, which goes on when it cannot remove the submodule's folder.
func (c *configChange) checkStillCheckedOut() error {
	top := c.before.Last("core.worktree")
	if top == "" || c.after.Last("core.worktree") != "" {
		return nil
	} else if pointer := c.absolute(top) + "/.git"; c.Host.Exists(pointer) && !c.Host.Writable(pointer) {
		return refuse("its submodule stays checked out, since %s is read-only", pointer)
	}
	return nil
}

func namesRemote(s gitfile.Setting) bool {
	return oneOf(pattern(s), "branch.*.remote branch.*.pushremote remote.pushdefault")
}

// isDangling reports whether git would take a remote's name for the path of a folder in the workspace.
func (c *configChange) isDangling(settings gitfile.Config, name string) bool {
	if c.rest != "config" {
		settings = slices.Concat(c.commonConfig(), settings)
	}
	return name != "." && settings.Last("remote."+name+".url") == "" && !c.isHarmlessURL(name)
}

func (c *configChange) checkRemoteNames() error {
	for _, s := range c.after {
		if !namesRemote(s) || slices.Contains(c.before, s) && c.isDangling(c.before, s.Value) {
			continue
		} else if c.isDangling(c.after, s.Value) {
			return refuse("%s would name %q, which is no remote", s.Key, s.Value)
		}
	}
	return nil
}

// followRename returns the text with the branches of a renamed remote renamed
// too, or "". Git does that in a later step, which a command could leave out.
func (c *configChange) followRename(text string) string {
	only := func(in, notIn gitfile.Config) (names []string) {
		for _, s := range in {
			if _, name, _ := s.Parts(); pattern(s) == "remote.*.url" && notIn.Last(s.Key) == "" {
				names = append(names, name)
			}
		}
		return slices.Compact(names)
	}
	from, to := only(c.before, c.after), only(c.after, c.before)
	if len(from) != 1 || len(to) != 1 || !plainLine().MatchString("a = "+to[0]) {
		return ""
	}
	var renamed strings.Builder
	for line := range strings.Lines(text) {
		if key, ok := strings.CutSuffix(line, " = "+from[0]+"\n"); ok && oneOf(strings.ToLower(strings.TrimSpace(key)), "remote pushremote pushdefault") {
			line = key + " = " + to[0] + "\n"
		}
		renamed.WriteString(line)
	}
	return renamed.String()
}
