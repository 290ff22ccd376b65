package environ

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/shared/denylist"
)

const (
	// socketDenies carries the deny list to the inner stage. Only the outer stage may set it.
	socketDenies = denylist.Variable

	defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// Filter returns what a command may inherit, and the sorted names that were
// dropped or stripped of a password. If minimal, it keeps only what names the
// user, the terminal and the locale, and reports only the secrets.
func Filter(host List, minimal bool) (kept List, dropped []string) {
	kept = make(List, 0, len(host))
	for _, entry := range host.With() {
		name, value, wellFormed := strings.Cut(entry, "=")
		switch {
		case !wellFormed || name == "" || name == socketDenies:
		case IsSecret(name, value):
			dropped = append(dropped, name)
		case minimal && !isEssential(name):
		case slices.Contains(variables[hostSocket], name):
			dropped = append(dropped, name)
		default:
			if clean := cleanValue(host, name, value); clean != value {
				entry = name + "=" + clean
				dropped = append(dropped, name)
			}
			kept = append(kept, entry)
		}
	}
	if _, set := kept.Lookup("PATH"); minimal && !set {
		kept = append(kept, "PATH="+defaultPath)
	}
	slices.Sort(dropped)
	return kept, dropped
}

func isEssential(name string) bool {
	switch name {
	case "PATH", "HOME", "USER", "LOGNAME", "TERM", "COLORTERM", "LANG", "LANGUAGE", "TZ":
		return true
	}
	return strings.HasPrefix(name, "LC_")
}

// cleanValue removes credentials from a variable that must itself stay.
func cleanValue(host List, name, value string) string {
	// git refuses to run if one of its numbered settings is missing, so a secret one is emptied.
	if n, ok := strings.CutPrefix(name, "GIT_CONFIG_VALUE_"); ok && IsGitSecret(host.Get("GIT_CONFIG_KEY_"+n), value) {
		return ""
	}
	if name == "GIT_CONFIG_PARAMETERS" && hasGitSecret(value) {
		return ""
	}
	// An exported shell function is code, and git's settings were judged above.
	if !strings.HasPrefix(name, "BASH_FUNC_") && !strings.HasPrefix(name, "GIT_CONFIG_") {
		return StripValue(name, value)
	}
	return StripSetting(name, value)
}

// hasGitSecret looks through what `git -c` leaves to its children: 'key'='value' ...
func hasGitSecret(parameters string) bool {
	for parameter := range strings.SplitSeq(parameters, "' '") {
		key, value, _ := strings.Cut(parameter, "=")
		if IsGitSecret(strings.Trim(key, "'"), value) {
			return true
		}
	}
	return false
}
