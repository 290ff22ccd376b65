package plan

// Kind is what a rule puts at its destination. A new one needs a row in kinds,
// and a case in each switch that the linter then names.
type Kind int

// The kinds.
const (
	Bind    Kind = iota // the host's Source
	Tmpfs               // an empty folder in memory
	Dev                 // a minimal /dev
	Proc                // the sandbox's own /proc
	Symlink             // a symlink to Source
	Layer               // the host's Source, through an overlay
	Private             // the same, and writes stay in the overlay
	Device              // the host's device node Source, which can be opened
)

var kinds = [...]struct {
	label string // for --dry-run; if empty, the rule's access
	// holdsFiles says that there is something beneath it to write to.
	holdsFiles bool
	// startsWritable says that it can be made read-only only after it is mounted.
	startsWritable bool
}{
	Bind:    {holdsFiles: true},
	Tmpfs:   {label: "fresh", holdsFiles: true, startsWritable: true},
	Dev:     {label: "fresh", holdsFiles: true, startsWritable: true},
	Proc:    {label: "fresh", holdsFiles: true, startsWritable: true},
	Symlink: {label: "link"},
	Layer:   {label: "layer"},
	Private: {label: "private"},
	Device:  {label: "device", holdsFiles: true},
}

// Label describes the rule in one word.
func (r Rule) Label() string {
	if label := kinds[r.Kind].label; label != "" {
		return label
	} else if r.Gate != NoGate {
		return "gate"
	}
	return r.Access.String()
}

// TakesWrites reports whether commands can write at the rule's destination.
func (r Rule) TakesWrites() bool {
	return r.Kind == Private || r.Gate != NoGate || r.Access == Write && kinds[r.Kind].holdsFiles
}

// IsWritableTmpfs reports whether what commands write at the rule's destination takes memory.
func (r Rule) IsWritableTmpfs() bool { return r.Access == Write && (r.Kind == Tmpfs || r.Kind == Dev) }

// NeedsRemount reports whether the rule's mount is to be made read-only once all that lies in it is there.
func (r Rule) NeedsRemount() bool { return r.Access != Write && kinds[r.Kind].startsWritable }
