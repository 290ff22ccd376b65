//go:build linux

package git

import "slices"

// Setting is UserSetting for the repository with that common folder, whose own config wins.
func (f *Finder) Setting(commonDir, key string) string {
	return slices.Concat(f.userConfig(), f.withIncludes(commonDir+"/config")).last(key)
}
