package policy

import "slices"

// Setting is one field of a Policy as a flag, and as the policy file key of the same name.
type Setting struct {
	Name  string
	Usage string // one line, for help and the schema
	Syntax
	List    bool     // repeats add up; otherwise the last value wins
	TakenBy Commands // those that have the flag

	// Values travel as the text of a flag, so that flags, files and Validate
	// share one parser.
	set    func(p *Policy, text string) error
	values func(p *Policy) []string // none for the default

	dropRepeats func(p *Policy) // for a list
}

// Commands is a set of airlock's commands.
type Commands uint

// The commands that take settings as flags. `airlock pin` takes them all.
const (
	Run Commands = 1 << iota // and selftest
	Start
	Exec
	Allow
	Files // read, write, ls, stat and rm
	Doctor
	Drafts // draft and undo

	// newSandbox is the default: each command that makes a sandbox.
	newSandbox = Run | Start | Files | Doctor
)

func (s Setting) takenBy(commands Commands) Setting {
	s.TakenBy = commands
	return s
}

// Syntax describes a flag's value. The zero Syntax is a boolean's.
type Syntax struct {
	Placeholder string // stands for the value in help

	// These say what a shell offers as completions.
	Choices          []string
	IsPath, IsFolder bool

	// These say what the schema accepts.
	Pattern string // a regular expression for the whole text
	Number  string // the schema's keywords for a JSON number, if one will do

	secret bool // what follows the first = stays out of messages
	unique bool // a list keeps only the first of equal values
}

// IsBoolean reports whether the flag needs no value.
func (s Syntax) IsBoolean() bool { return s.Placeholder == "" }

// codec converts between the text of a flag and one value, which may be a struct.
type codec[T any] struct {
	Syntax
	parse  func(string) (T, error)
	format func(T) string
}

// single declares a setting whose field each new value replaces.
func single[T comparable](name string, c codec[T], usage string, field func(*Policy) *T) Setting {
	return Setting{
		Name: name, Usage: usage, Syntax: c.Syntax, TakenBy: newSandbox,
		set: func(p *Policy, text string) error {
			value, err := c.parse(text)
			if err == nil {
				*field(p) = value
			}
			return err
		},
		values: func(p *Policy) []string {
			var unset T
			if *field(p) == unset {
				return nil
			}
			return []string{c.format(*field(p))}
		},
	}
}

// list declares a setting to whose field each new value is added.
func list[T any](name string, c codec[T], usage string, field func(*Policy) *[]T) Setting {
	return Setting{
		Name: name, Usage: usage, Syntax: c.Syntax, TakenBy: newSandbox, List: true,
		set: func(p *Policy, text string) error {
			value, err := c.parse(text)
			if err == nil {
				*field(p) = append(*field(p), value)
			}
			return err
		},
		values: func(p *Policy) (texts []string) {
			for _, value := range *field(p) {
				texts = append(texts, c.format(value))
			}
			return texts
		},
		dropRepeats: func(p *Policy) {
			seen := map[string]bool{}
			*field(p) = slices.DeleteFunc(*field(p), func(value T) bool {
				text := c.format(value)
				repeated := seen[text]
				seen[text] = true
				return repeated
			})
		},
	}
}
