package outer

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/airlock/airlock/outer/internal/bwrap"
	"github.com/airlock/airlock/outer/internal/hostpath"
	"github.com/airlock/airlock/outer/internal/install"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/state"
)

func execBwrap(chosen string, args []string) error {
	if err := install.CheckPlatform(); err != nil {
		return err
	}
	var roots []string
	if cwd, _ := os.Getwd(); cwd != "/" && !plan.Within(os.Getenv("HOME"), cwd) {
		roots = append(roots, cwd)
	}
	roots = append(roots, bwrap.WritableSources(args)...)
	for i, root := range roots {
		absolute, _ := filepath.Abs(root)
		entry, _ := hostpath.Lookup(absolute)
		roots[i] = entry.Path
	}
	tainted := func(entry hostpath.Entry) bool {
		return slices.ContainsFunc(append(entry.Links, entry.Path), func(name string) bool {
			return slices.ContainsFunc(roots, func(root string) bool { return root != "/" && plan.Within(name, root) })
		})
	}
	if chosen != "" {
		chosen, _ = filepath.Abs(chosen)
	}
	binary, err := bwrap.Find(bwrap.Search{Chosen: chosen, Beside: install.Folders(), Tainted: tainted})
	if err != nil {
		return err
	}
	defer binary.Close()
	dir, err := state.Find(true)
	if err == nil {
		err = binary.Probe(context.Background(), dir.Bwrap(), true)
	}
	if err == nil && binary.Legacy {
		args, err = bwrap.Translate(args)
	}
	if err != nil {
		return err
	}
	return binary.Exec(args)
}
