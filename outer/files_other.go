//go:build !linux

package outer

func runAndAmend(*Cmd, func(*Result) error) error { return unsupported() }
