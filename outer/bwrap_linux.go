package outer

import (
	"context"

	"github.com/airlock/airlock/outer/internal/bwrap"
	"github.com/airlock/airlock/outer/internal/bwrap/install"
	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/trust"
)

func execBwrap(chosen string, args []string) error {
	if err := install.CheckPlatform(); err != nil {
		return err
	}
	c := caller.Current()
	model := trust.Model{Caller: c}
	if c.Dir != "/" && !plan.Within(c.Home(), c.Dir) {
		model.Workspace = c.Dir
	}
	look := hostfs.Reader{OutOfReach: func(string) bool { return true }} // Bubblewrap cannot bind it either.
	for _, source := range bwrap.WritableSources(args) {
		if root := look.Lookup(c.Abs(source)).Path; root != "/" && root != "" {
			model.WritableRoots = append(model.WritableRoots, root)
		}
	}
	if err := look.Err(); err != nil {
		return err
	}
	binary, err := bwrap.Find(c.Abs(chosen), model)
	if err != nil {
		return err
	}
	defer binary.Close()
	dir, err := state.Find(c, true)
	remember := err == nil
	if !remember { // As on a full disk. The state would hold only the memo.
		dir, err = state.Find(c, false)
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
	return binary.Exec(args, c.Env)
}
