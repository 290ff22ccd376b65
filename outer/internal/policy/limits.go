package policy

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
)

// The names of the settings that are limits.
const (
	LimitMemory  = "memory"
	LimitCPUs    = "cpus"
	LimitPids    = "pids"
	LimitTmpSize = "tmp-size"
)

// LimitNames lists them.
func LimitNames() []string { return []string{LimitMemory, LimitCPUs, LimitPids, LimitTmpSize} }

// Limits are those fields of a Policy. Zero means none.
type Limits struct {
	Memory, TmpSize int64
	CPUs            float64
	Pids            int
}

// LimitsOf returns the limits of a policy.
func LimitsOf(p Policy) Limits {
	return Limits{Memory: p.Memory, TmpSize: p.TmpSize, CPUs: p.CPUs, Pids: p.Pids}
}

// Unlimited is what the flags give for 0. Unlike zero, it also lifts a default.
const Unlimited = -1

// Over returns l, with the defaults in place of its zeros, and zero in place of Unlimited.
func (l Limits) Over(defaults Limits) Limits {
	return Limits{
		Memory: max(0, cmp.Or(l.Memory, defaults.Memory)), TmpSize: max(0, cmp.Or(l.TmpSize, defaults.TmpSize)),
		CPUs: cmp.Or(l.CPUs, defaults.CPUs), Pids: max(0, cmp.Or(l.Pids, defaults.Pids)),
	}
}

// BindProcesses reports whether any of the limits is a cgroup's.
func (l Limits) BindProcesses() bool { return l.Memory > 0 || l.CPUs > 0 || l.Pids > 0 }

// Text returns the named limit as a flag's value, or "" if there is none.
func (l Limits) Text(name string) string {
	setting, _ := lookup(name)
	return strings.Join(setting.values(&Policy{Memory: l.Memory, TmpSize: l.TmpSize, CPUs: l.CPUs, Pids: l.Pids}), "")
}

const sizeUnits = "KMG"

var sizeValue = codec[int64]{
	Syntax{Placeholder: "SIZE", Pattern: `[0-9]+[KMGkmg]?`, Number: `"type": "integer", "minimum": 0`},
	parseSize, formatSize,
}

func parseSize(text string) (int64, error) {
	shift := 0
	if last := len(text) - 1; last > 0 {
		if unit := strings.Index(sizeUnits, strings.ToUpper(text[last:])); unit >= 0 {
			text, shift = text[:last], 10*(unit+1)
		}
	}
	n, err := strconv.ParseUint(text, 10, 60-shift)
	if errors.Is(err, strconv.ErrRange) {
		return 0, errors.New("is too large; 0 means no limit")
	} else if err != nil {
		return 0, errors.New("must be a whole number of bytes, or one that ends in K, M or G, such as 512M")
	}
	return cmp.Or(int64(n)<<shift, Unlimited), nil
}

func formatSize(bytes int64) string {
	if bytes == Unlimited {
		return "0"
	}
	unit := ""
	for i := 0; i < len(sizeUnits) && bytes%1024 == 0; i++ {
		bytes, unit = bytes/1024, sizeUnits[i:i+1]
	}
	return strconv.FormatInt(bytes, 10) + unit
}

var pidsValue = codec[int]{
	Syntax{Placeholder: "N", Pattern: `0*([0-3]?[0-9]{1,6}|4000000)`, Number: `"type": "integer", "minimum": 0, "maximum": 4000000`},
	parsePids, formatPids,
}

func parsePids(text string) (int, error) {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil || n > 4_000_000 { // The kernel has few more ids than that.
		return 0, errors.New("must be a whole number up to 4000000")
	}
	return cmp.Or(int(n), Unlimited), nil
}

func formatPids(n int) string {
	if n == Unlimited {
		return "0"
	}
	return strconv.Itoa(n)
}

var cpusValue = codec[float64]{
	Syntax{Placeholder: "N", Pattern: `0*([0-9]{1,4}(\.[0-9]*)?|\.[0-9]+)`, Number: `"type": "number", "minimum": 0, "exclusiveMaximum": 10000`},
	parseCPUs, func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) },
}

func parseCPUs(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.Trim(text, "0123456789.") != "" || n >= 10_000 || n > 0 && n < 0.01 {
		return 0, errors.New("must be a number of processors from 0.01 to 9999, such as 2 or 0.5")
	}
	return n, nil
}
