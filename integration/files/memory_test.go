//go:build linux

package files_test

import (
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// BenchmarkGibibyte reports the peak resident memory of airlock and all its
// processes, added up, while 1 GiB streams through.
func BenchmarkGibibyte(b *testing.B) {
	const size, tail = 1 << 30, 4 << 20
	w := rig.New(b)
	zeros, err := os.Open("/dev/zero")
	rig.Must(b, err)
	defer func() { _ = zeros.Close() }()
	w.Host("truncate -s " + strconv.Itoa(size) + " read")

	for _, command := range []string{"read", "write"} {
		b.Run(command, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				cmd := w.Cmd(command, command)
				in, err := cmd.StdinPipe()
				rig.Must(b, err)
				out, err := cmd.StdoutPipe()
				rig.Must(b, err)
				to, from := io.Discard, io.Reader(out)
				if command == "write" {
					to, from = in, zeros
				}
				rig.Must(b, cmd.Start())
				_, err = io.CopyN(to, from, size-tail) // The tail keeps every process alive.
				rig.Must(b, err)
				b.ReportMetric(peakMiB(cmd.Process.Pid), "peak-MiB")
				_, err = io.CopyN(to, from, tail)
				rig.Must(b, err)
				rig.Must(b, in.Close())
				rig.Must(b, cmd.Wait())
			}
		})
	}
}

func peakMiB(top int) (total float64) {
	for _, pid := range append(rig.Descendants(top), top) {
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
		if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
			kib, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
			total += kib / 1024
		}
	}
	return total
}
