//go:build linux

package survey

// UserGitSetting returns a value from the user's git config. The key is in lower case.
func (s *Survey) UserGitSetting(key string) (string, error) {
	finder := s.finder()
	return finder.UserSetting(key), finder.Look.Err()
}
