package names

import (
	"slices"
	"sync"
	"time"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

const (
	// searchTime is how long a resolver may take to try a name under each search domain.
	searchTime = 250 * time.Millisecond
	// maxRecent bounds the questions that are remembered for that long.
	maxRecent = 256
)

// Refusals reports the names that were refused, as the client spelled them.
//
// A resolver also tries a name under each search domain, before or after the
// name itself. So a refused name under such a domain is held back for a moment,
// and dropped if the questions around it show that nobody meant it.
type Refusals struct {
	Search []string // the domains
	Report func(hostrule.Host, *hostrule.Refusal)

	mu        sync.Mutex
	recent    []*question
	timer     *time.Timer
	reporting sync.Mutex // makes Flush wait for one that is under way
}

type question struct {
	name    hostrule.Host
	stem    string // the name without its search domain, if it has one
	refusal *hostrule.Refusal
	asked   time.Time
	held    bool
}

// explains reports whether other was only the resolver's try at what q asked for.
func (q *question) explains(other *question) bool {
	return other.stem != "" && (other.stem == q.name.String() || other.stem == q.stem && q.refusal == nil)
}

// note takes each question for an address. The refusal is nil if the name is allowed.
func (r *Refusals) note(name hostrule.Host, refusal *hostrule.Refusal) {
	q := &question{name: name, stem: Stem(name.String(), r.Search), refusal: refusal, asked: time.Now()}
	if r.remember(q) {
		r.Report(name, refusal)
	}
}

func (r *Refusals) remember(q *question) (reportNow bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recent = slices.DeleteFunc(r.recent, func(old *question) bool { return !old.held && q.asked.Sub(old.asked) > searchTime })
	for _, old := range r.recent {
		old.held = old.held && !q.explains(old)
	}
	meant := q.refusal != nil && !slices.ContainsFunc(r.recent, func(old *question) bool { return old.explains(q) })
	if len(r.recent) >= maxRecent {
		return meant
	}
	r.recent = append(r.recent, q)
	if q.held = meant && q.stem != ""; q.held && r.timer == nil {
		r.timer = time.AfterFunc(searchTime, r.Flush)
	}
	return meant && !q.held
}

// Flush reports the refusals that are being held back.
func (r *Refusals) Flush() {
	r.reporting.Lock()
	defer r.reporting.Unlock()
	for _, q := range r.release() {
		r.Report(q.name, q.refusal)
	}
}

func (r *Refusals) release() (held []*question) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
	for _, q := range r.recent {
		if q.held {
			held, q.held = append(held, q), false
		}
	}
	return held
}
