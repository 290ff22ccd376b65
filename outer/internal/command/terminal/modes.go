//go:build linux

package terminal

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Encode returns modes as PID 1 takes them.
func Encode(modes *unix.Termios) string {
	return unsafe.String((*byte)(unsafe.Pointer(modes)), unsafe.Sizeof(*modes))
}

// makeRaw has the real terminal pass every byte as it is.
func (t *Terminal) makeRaw() {
	modes, err := unix.IoctlGetTermios(t.in, unix.TCGETS)
	if err != nil {
		return
	}
	if t.saved == nil {
		t.saved = modes
	}
	raw := *t.saved
	raw.Iflag &^= unix.IGNBRK | unix.BRKINT | unix.PARMRK | unix.ISTRIP | unix.INLCR | unix.IGNCR | unix.ICRNL | unix.IXON
	raw.Lflag &^= unix.ECHO | unix.ECHONL | unix.ICANON | unix.ISIG | unix.IEXTEN
	raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 1, 0
	if !t.piped { // Else the rest of the pipeline still needs its newlines translated.
		raw.Oflag &^= unix.OPOST
	}
	t.typeAhead = append(t.typeAhead, typedAhead(t.in, modes)...)
	t.setModes(&raw)
}

// typedAhead takes the whole lines that are waiting. A Ctrl-D among them would
// turn into a NUL once the terminal is raw.
func typedAhead(fd int, modes *unix.Termios) (typed []byte) {
	buf := make([]byte, 4096)
	for modes.Lflag&unix.ICANON != 0 && len(typed) < len(buf) && poll(fd, unix.POLLIN) == unix.POLLIN {
		n, err := unix.Read(fd, buf)
		if err != nil {
			break
		}
		if typed = append(typed, buf[:n]...); n == 0 || EndsMidLine(buf[n-1]) {
			typed = append(typed, modes.Cc[unix.VEOF])
		}
	}
	return typed
}

// EndsMidLine reports whether Ctrl-D would only pass on a line that ends in last. What was typed at a
// shell's line editor arrives unprocessed, and after its CR or Ctrl-U a Ctrl-D would end the input.
func EndsMidLine(last byte) bool { return last == '\t' || last >= ' ' && last != 0x7f }

// release stops taking input, and puts the caller's modes back.
func (t *Terminal) release() {
	t.stopListening()
	if t.saved != nil && t.foreground() {
		t.setModes(t.saved)
	}
	t.saved = nil
}

func (t *Terminal) setModes(modes *unix.Termios) {
	_ = unix.IoctlSetTermios(t.in, unix.TCSETS, modes) // It fails only after a hangup.
	t.translated.Store(translates(t.out))
}

// copyModes gives the command's terminal the modes of the real one.
func (t *Terminal) copyModes() {
	if modes, err := unix.IoctlGetTermios(t.in, unix.TCGETS); err == nil {
		t.onMaster(func(fd int) error { return unix.IoctlSetTermios(fd, unix.TCSETS, modes) })
	}
}

func translates(fd int) bool {
	modes, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	return err == nil && modes.Oflag&(unix.OPOST|unix.ONLCR) == unix.OPOST|unix.ONLCR
}

// poll returns which of events, and of the errors, hold on fd just now.
func poll(fd int, events int16) int16 {
	ready := []unix.PollFd{{Fd: int32(fd), Events: events}}
	for {
		if _, err := unix.Poll(ready, 0); err != unix.EINTR {
			return ready[0].Revents
		}
	}
}
