//go:build linux

package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/airlock/airlock/outer/internal/command/terminal"
	"github.com/airlock/airlock/shared/fault"
)

// progressLine shows a slow task on standard error, if that is a terminal. As a writer it is standard error.
type progressLine struct {
	on    bool
	next  time.Time
	shown bool
}

const (
	progressDelay    = 300 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

func newProgressLine() *progressLine { return &progressLine{on: terminal.Is(2)} }

func (p *progressLine) show(task string, done, total int) {
	if !p.on {
		return
	} else if p.next.IsZero() {
		p.next = time.Now().Add(progressDelay)
	}
	if now := time.Now(); now.After(p.next) {
		p.next, p.shown = now.Add(progressInterval), true
		fmt.Fprint(os.Stderr, eraseLine+"airlock: "+task+": "+strings.TrimSuffix(fmt.Sprint(done, "/", total), "/0"))
	}
}

func (p *progressLine) clear() {
	if p.shown {
		p.shown = false
		fmt.Fprint(os.Stderr, eraseLine)
	}
}

func (p *progressLine) Write(data []byte) (int, error) {
	p.clear()
	return os.Stderr.Write(data)
}

// The colours, as parameters of SGR.
const (
	plain, bold, red, green, yellow, cyan = "", "1", "31", "32", "33", "36"
)

// colourPatchLine goes by position too, since a removed line can look like a header.
func colourPatchLine() func(string) string {
	inHunk := false
	return func(line string) string {
		switch inHunk = inHunk && !strings.HasPrefix(line, "diff ") || strings.HasPrefix(line, "@@ "); {
		case strings.HasPrefix(line, "#") && !inHunk:
			return yellow
		case !inHunk:
			return bold
		default:
			return map[string]string{"@": cyan, "-": red, "+": green}[line[:min(len(line), 1)]]
		}
	}
}

func colourStatLine(line string) string {
	if strings.HasPrefix(line, "!") {
		return yellow
	}
	return map[string]string{"  A": green, "  D": red}[line[:min(len(line), 3)]]
}

// page writes to standard output. On a terminal it escapes, colours and pages what is written.
func page(progress *progressLine, colourOf func(string) string, write func(io.Writer) error) error {
	if !terminal.Is(1) {
		return write(os.Stdout)
	}
	from, to := io.Pipe()
	go func() {
		_ = to.CloseWithError(write(announcedWriter{to, func() { progress.clear(); progress.on = false }}))
	}()
	defer from.Close()
	lines := bufio.NewReader(from)
	if _, err := lines.Peek(1); err == io.EOF { // No pager is to cover an error, or to show nothing.
		return nil
	} else if err != nil {
		return err
	}
	screen, wait, err := startPager()
	if err != nil {
		return err
	}
	err = showLines(screen, lines, colourOf)
	return cmp.Or(wait(), err)
}

// announcedWriter calls before ahead of each write.
type announcedWriter struct {
	io.Writer
	before func()
}

func (w announcedWriter) Write(data []byte) (int, error) {
	w.before()
	return w.Writer.Write(data)
}

func showLines(screen io.Writer, lines *bufio.Reader, colourOf func(string) string) error {
	out, coloured := bufio.NewWriter(screen), os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			if _ = out.Flush(); err == io.EOF { // The reader may leave the pager at any time.
				return nil
			}
			return err
		}
		cells := strings.Split(line[:len(line)-1], "\t")
		for i, cell := range cells {
			cells[i] = fault.Printable(cell)
		}
		line = strings.Join(cells, "\t")
		if colour := colourOf(line); colour != plain && coloured {
			line = "\x1b[" + colour + "m" + line + "\x1b[m"
		}
		if _, err := out.WriteString(line + "\n"); err != nil {
			return nil
		}
	}
}

// startPager starts $PAGER, or else less if that is installed. An empty $PAGER means none.
func startPager() (screen io.Writer, wait func() error, _ error) {
	script, set := os.LookupEnv("PAGER")
	if _, err := exec.LookPath("less"); !set && err == nil {
		script = "less"
	}
	if script == "" {
		return os.Stdout, func() error { return nil }, nil
	}
	pager := exec.Command("/bin/sh", "-c", script)
	pager.Stdout, pager.Stderr, pager.Env = os.Stdout, os.Stderr, append(os.Environ(), "LESS="+cmp.Or(os.Getenv("LESS"), "FRX"))
	in, err := pager.StdinPipe()
	if err == nil {
		err = pager.Start()
	}
	return in, func() error {
		if err := errors.Join(in.Close(), pager.Wait()); err != nil && pager.ProcessState.Exited() {
			return fault.New(fault.SetupFailed, "the pager %q failed: %v", script, err).WithHint("correct PAGER, or set it to nothing")
		}
		return nil
	}, err
}
