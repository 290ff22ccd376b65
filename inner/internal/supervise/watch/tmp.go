//go:build linux

package watch

import (
	"path"
	"strings"
	"sync"

	"github.com/airlock/airlock/shared/control"
)

// tmpEntries tracks the entries at the top of /tmp. A file that is missing from
// an entry which a command made is no denial, even if the host has such a file.
type tmpEntries struct {
	mu       sync.Mutex
	made     map[string]bool
	recorded map[string]bool // an attempt within it was recorded
}

// maxTmpEntries bounds each of the two sets. Forgetting one costs a wrong line at most.
const maxTmpEntries = 1 << 16

// worthRecording reports whether to record an attempt. Creating an entry is
// recorded too if it cancels attempts that were recorded within it.
func (t *tmpEntries) worthRecording(op control.Op, target string, mayBeDenied bool) bool {
	rest, inTmp := strings.CutPrefix(target, "/tmp/")
	if !inTmp {
		return mayBeDenied
	}
	name, _, _ := strings.Cut(rest, "/")
	creates := op == control.OpCreate || op == control.OpWrite || op == control.OpReplace

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.made == nil || len(t.made) >= maxTmpEntries || len(t.recorded) >= maxTmpEntries {
		t.made, t.recorded = map[string]bool{}, map[string]bool{}
	}
	switch {
	case t.made[name]:
		return false
	case creates && path.Dir(target) == "/tmp" && absent(target):
		t.made[name] = true
		return t.recorded[name]
	case mayBeDenied:
		t.recorded[name] = true
	}
	return mayBeDenied
}
