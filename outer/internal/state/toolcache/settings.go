//go:build linux

package toolcache

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const maxSettings = 64 << 10

// settings is the text of a file of KEY=VALUE lines on the host.
type settings string

// readSettings treats a file that it cannot read as empty, as the tools do.
func readSettings(path string) settings {
	if !filepath.IsAbs(path) {
		return ""
	}
	return settings(readRegular(path, 0, maxSettings))
}

// readRegular returns the start of a regular file, or "". It never blocks.
func readRegular(path string, flags int, limit int64) string {
	file, err := os.OpenFile(path, flags|os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, err := io.ReadAll(io.LimitReader(file, limit))
	if err != nil {
		return ""
	}
	return string(text)
}

// get returns the last value of key.
func (s settings) get(key string) (value string) {
	for line := range strings.Lines(string(s)) {
		if k, v, ok := strings.Cut(line, "="); ok && strings.TrimSpace(k) == key && !strings.Contains(v, "\x00") {
			value = strings.TrimSpace(v)
		}
	}
	return value
}

// configuredFolder returns the folder that a settings file gives for key.
func (c Cache) configuredFolder(file, key string) string {
	folder := strings.Trim(readSettings(file).get(key), `"'`)
	if rest, ok := strings.CutPrefix(folder, "~/"); ok {
		return filepath.Join(c.Home, rest)
	}
	return folder
}
