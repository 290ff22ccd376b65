//go:build !linux

package policy

import "os"

func openStream(path string) (*os.File, error) { return os.Open(path) }
