//go:build linux

package terminal_test

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

func TestModesAreRestored(t *testing.T) {
	const stays = ` -c 'stty raw -echo; echo ready; sleep 300'`
	signal := func(sig unix.Signal) func(*console) {
		return func(c *console) { rig.Must(c.T, unix.Kill(c.process("airlock"), sig)) }
	}
	for name, way := range map[string]struct {
		args, status string
		end          func(*console)
	}{
		"exit":            {` -c 'stty raw -echo; exit 3'`, "3", nil},
		"crash":           {` -c 'stty raw -echo; kill -KILL $$'`, "137", nil},
		"timeout":         {` --timeout 500ms` + stays, "124", nil},
		"refusal":         {` --chdir /nowhere true`, "125", nil},
		"not found":       {` no-such-program`, "127", nil},
		"TERM":            {stays, "143", signal(unix.SIGTERM)},
		"HUP":             {stays, "129", signal(unix.SIGHUP)},
		"protection lost": {stays, "125", func(c *console) { c.Host("ln -sf other guarded") }},
	} {
		t.Run(name, func(t *testing.T) {
			both(t, func(t *testing.T, c *console) {
				before := c.modes()
				c.script(`$A` + way.args + `; echo "status $?"; sleep 300`)
				if way.end != nil {
					c.expect("ready")
					c.awaitRelay()
					way.end(c)
				}
				if c.expect("status " + way.status + "\r\n"); c.modes() != before {
					t.Errorf("the modes were %+v and are %+v", before, c.modes())
				}
			})
		})
	}
}

func TestHangup(t *testing.T) {
	for name, job := range map[string]string{
		"the whole job gets HUP":        `trap : HUP; sh -c 'trap "touch noticed; exit" HUP; echo ready; sleep 300 & wait'`,
		"one that ignores it reads EOF": `trap '' HUP; echo ready; cat; touch noticed`,
	} {
		t.Run(name, func(t *testing.T) {
			both(t, func(t *testing.T, c *console) {
				c.Write("job", job)
				c.shell("$A sh job")
				c.expect("ready")
				airlock := c.process("airlock")
				rig.Must(t, c.master.Close())
				c.until("the command notices", func() bool { return c.Exists("noticed") })
				c.until("airlock ends", func() bool { state := rig.ProcessState(airlock); return state == "" || state == "Z" })
			})
		})
	}
}

func TestAServerOutlivesTheTerminalOfItsExec(t *testing.T) {
	t.Parallel()
	c := open(rig.New(t))
	c.Run("start", "box").OK()
	t.Cleanup(func() { c.Run("stop", "box") })
	c.script(`mkfifo gate; airlock exec box -c '{ read go <gate; seq 100000 && touch printed; } &'; echo "status $?"; echo >gate`)
	c.expect("status 0")
	c.until("the server has printed", func() bool { return c.Exists("printed") })
}
