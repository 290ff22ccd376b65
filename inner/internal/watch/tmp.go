//go:build linux

package watch

import (
	"path"
	"strings"
	"sync"

	"github.com/airlock/airlock/shared/control"
)

// tmpEntries follows the entries at the top of /tmp. One that a command makes
// is its own: what is missing there is no denial, though the host has it.
type tmpEntries struct {
	mu      sync.Mutex
	made    map[string]bool
	doubted map[string]bool // an attempt within it was recorded
}

// maxTmpEntries bounds each of the two sets. Forgetting one costs a wrong line at most.
const maxTmpEntries = 1 << 16

// worthRecording decides about an attempt that is doubtful or not. The creation
// of an entry is recorded to take back the earlier attempts within it.
func (t *tmpEntries) worthRecording(op control.Op, target string, doubtful bool) bool {
	rest, inTmp := strings.CutPrefix(target, "/tmp/")
	if !inTmp {
		return doubtful
	}
	name, _, _ := strings.Cut(rest, "/")
	creates := op == control.OpCreate || op == control.OpWrite || op == control.OpReplace

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.made == nil || len(t.made) >= maxTmpEntries || len(t.doubted) >= maxTmpEntries {
		t.made, t.doubted = map[string]bool{}, map[string]bool{}
	}
	switch {
	case t.made[name]:
		return false
	case creates && path.Dir(target) == "/tmp" && absent(target):
		t.made[name] = true
		return t.doubted[name]
	case doubtful:
		t.doubted[name] = true
	}
	return doubtful
}
