package outer

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/airlock/airlock/outer/internal/bwrap"
	"github.com/airlock/airlock/outer/internal/bwrap/install"
	"github.com/airlock/airlock/outer/internal/hostfs"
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
	look := hostfs.Reader{OutOfReach: func(string) bool { return true }} // Bubblewrap cannot bind it either.
	for i, root := range roots {
		absolute, err := filepath.Abs(root)
		look.Fail(root, err)
		roots[i] = look.Lookup(absolute).Path
	}
	if err := look.Err(); err != nil {
		return err
	}
	tainted := func(entry hostfs.Entry) bool {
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
	remember := err == nil
	if !remember { // As on a full disk. The state would hold only the memo.
		dir, err = state.Find(false)
	}
	if err == nil {
		err = binary.Probe(context.Background(), dir.Bwrap(), remember)
	}
	if err == nil && binary.Legacy {
		args, err = bwrap.Translate(args)
	}
	if err != nil {
		return err
	}
	return binary.Exec(args)
}
