package policy

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/airlock/airlock/shared/fault"
)

func TestDamagedUTF16InAPathIsRefusedWithItsLine(t *testing.T) {
	text := inUTF16("{\n\"hide\": \"a#b\"\n}", binary.LittleEndian)
	wantPolicy(t, merged(t, text), Policy{Hide: []string{"a#b"}})
	for _, half := range []string{"\x00\xd8", "\x00\xdc", "\x00\xdc\x00\xd8"} {
		damaged := strings.Replace(text, "#\x00", half, 1)
		wantRefusal(t, new(Policy).Merge("p.json", []byte(damaged)), fault.PolicyInvalid, "p.json:2:", "UTF-16")
	}
}
