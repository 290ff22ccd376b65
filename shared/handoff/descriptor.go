package handoff

import (
	"strconv"

	"github.com/airlock/airlock/shared/fault"
)

// ParseFD parses the number of a descriptor that is not a standard stream and
// is not in used, and adds it to used.
func ParseFD(text string, used map[int]bool) (int, error) {
	number, err := strconv.ParseUint(text, 10, 31)
	fd := int(number)
	switch {
	case err != nil:
		return 0, InvalidMount("%q is not a descriptor number", text)
	case fd <= 2:
		return 0, InvalidMount("descriptor %d is a standard stream", fd)
	case used[fd]:
		return 0, InvalidMount("descriptor %d is used more than once", fd)
	}
	used[fd] = true
	return fd, nil
}

// InvalidMount is the refusal of a mount by descriptor for the given cause.
func InvalidMount(format string, args ...any) *fault.Error {
	return fault.New(fault.FDMountInvalid, "invalid legacy bubblewrap fd mount: "+format, args...)
}
