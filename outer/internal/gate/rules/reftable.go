package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

const tableList = "reftable/tables.list"

func isTable(name string) bool {
	return matches(name, "reftable/0x*-0x*.ref", "reftable/0x*-0x*.log") && strings.ToLower(name) == name
}

func reftableRule(name string) rule {
	switch {
	case name == tableList:
		return rule{kind: Checked, check: checkTableList, remove: removeFromBlank}
	case isTable(name):
		return rule{kind: Immutable, check: checkTable, remove: removeTable, tips: tableTips}
	case matches(name, "reftable/0x*"):
		return rule{kind: Private}
	default:
		return rule{}
	}
}

func checkTable(d *decision, content []byte) error {
	if d.exists(d.name) {
		return refuse("a table never changes")
	}
	_, err := gitfile.ParseTable(content, d.hash())
	d.markSpent(d.name, err == nil) // Unless a list comes to name it.
	return err
}

func (d *decision) markSpent(name string, spent bool) {
	if d.spent == nil {
		d.spent = map[string]bool{}
	}
	if delete(d.spent, name); spent {
		d.spent[name] = true
	}
}

// removeTable leaves one that is in no list to the host's git, which has just replaced it or is about to add it.
func removeTable(d *decision) error {
	switch {
	case d.isBlankModule():
	case slices.Contains(d.tableNames(d.read(d.dir+tableList)), d.name):
		return refuse("it holds refs")
	case !d.spent[d.name]:
		d.verdict.Removals = []string{}
	}
	return nil
}

// tableTips counts only when a worktree's data goes. Otherwise a table leaves the list first.
func tableTips(d *decision, content []byte) (tips []gitfile.Ref) {
	if table, err := gitfile.ParseTable(content, d.hash()); err == nil && !d.spent[d.name] {
		tips = slices.Concat(append(slices.Collect(maps.Values(table.Logs)), slices.Collect(maps.Values(table.Refs)))...)
	}
	return tips
}

func (d *decision) tableNames(list []byte) (names []string) {
	for line := range strings.Lines(string(list)) {
		names = append(names, d.dir+"reftable/"+strings.TrimSuffix(line, "\n"))
	}
	return names
}

// stack is tables, the oldest first. The last that has a key decides.
type stack []*gitfile.Table

func (d *decision) stackOf(names []string) (s stack, err error) {
	if d.tables == nil {
		d.tables = map[string]*gitfile.Table{}
	}
	for _, name := range names {
		table := d.tables[name]
		if !isTable(name[len(d.dir):]) || !d.exists(name) {
			return nil, refuse("%q is no table", name)
		} else if table == nil {
			if table, err = gitfile.ParseTable(d.read(name), d.hash()); err != nil {
				return nil, err
			}
		}
		if len(s) > 0 && s[len(s)-1].Last >= table.First {
			return nil, refuse("its tables are out of order")
		}
		s, d.tables[name] = append(s, table), table
	}
	return s, nil
}

func latest[T any](s stack, of func(*gitfile.Table) map[string]T, key string) (value T) {
	for _, table := range slices.Backward(s) {
		if found, ok := of(table)[key]; ok {
			return found
		}
	}
	return value
}

func (s stack) ref(name string) gitfile.Ref {
	ref := latest(s, func(t *gitfile.Table) map[string]gitfile.Ref { return t.Refs }, name)
	ref.Name = name
	return ref
}

func (s stack) log(key string) []gitfile.Ref {
	return latest(s, func(t *gitfile.Table) map[string][]gitfile.Ref { return t.Logs }, key)
}

// checkTableList compares what the two lists say, for each key of the tables in which they differ.
func checkTableList(d *decision, content []byte) error {
	oldNames, newNames := d.tableNames(d.read(d.name)), d.tableNames(content)
	before, err := d.stackOf(oldNames)
	if err != nil {
		return err
	}
	after, err := d.stackOf(newNames)
	if err != nil || len(content) > 0 && content[len(content)-1] != '\n' {
		return refuse("it is no list of tables: %v", err)
	}
	same := 0
	for same < min(len(before), len(after)) && before[same] == after[same] {
		same++
	}
	for _, table := range slices.Concat(before[same:], after[same:]) {
		for name := range table.Refs {
			if err := d.checkUpdate(before.ref(name), after.ref(name)); err != nil {
				return err
			}
		}
		for key := range table.Logs {
			d.keepDropped(before.log(key), after.log(key))
		}
	}
	for _, name := range slices.Concat(oldNames[same:], newNames[same:]) {
		listed := slices.Contains(newNames, name)
		if d.markSpent(name, !listed); !listed {
			delete(d.tables, name)
		}
	}
	return nil
}

func (d *decision) checkUpdate(old, ref gitfile.Ref) error {
	switch {
	case ref == old:
		return nil
	case ref.Name == "HEAD" && ref.Object == "" && ref.Target == "":
		return refuse("git cannot do without HEAD")
	case ref.Name != "HEAD" && !isStateFile(ref.Name) && checkRefName(ref.Name) != nil:
		return checkRefName(ref.Name)
	case isStateFile(ref.Name):
		return nil
	}
	if d.keepDropped([]gitfile.Ref{old}, []gitfile.Ref{ref}); ref.Object == "" && ref.Target == "" {
		return nil
	}
	return d.checkValue(ref)
}
