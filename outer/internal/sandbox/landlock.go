//go:build linux

package sandbox

// LandlockABI is the version of Landlock in force, or zero. It is known once a command has started.
func (s *Sandbox) LandlockABI() int { return s.ready.LandlockABI }
