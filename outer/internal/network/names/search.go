package names

import (
	"os"
	"strconv"
	"strings"
)

// SearchDomains returns those of the host's resolver, in order. The last line of
// resolv.conf counts. With none, a resolver takes the domain of the machine's own name.
func SearchDomains() (domains []string) {
	hostname, _ := os.Hostname() // What cannot be read here, the resolver cannot read either.
	settings, _ := os.ReadFile("/etc/resolv.conf")
	if _, domain, ok := strings.Cut(hostname, "."); ok {
		domains = []string{domain}
	}
	for line := range strings.Lines(strings.ToLower(string(settings))) {
		if fields := strings.Fields(line); len(fields) > 1 && (fields[0] == "search" || fields[0] == "domain") {
			domains = fields[1:]
		}
	}
	return domains
}

// Ndots returns how many dots a name needs for the host's resolver to try it before the search domains.
func Ndots() int {
	ndots := 1
	settings, _ := os.ReadFile("/etc/resolv.conf") // As above.
	for line := range strings.Lines(string(settings)) {
		fields := strings.Fields(line)
		for _, option := range fields {
			if value, ok := strings.CutPrefix(option, "ndots:"); ok && fields[0] == "options" {
				ndots, _ = strconv.Atoi(value)
			}
		}
	}
	return ndots
}

// Stem returns name without the longest of the search domains that it lies under, or "" if there is none.
func Stem(name string, search []string) (stem string) {
	for _, domain := range search {
		if rest, ok := strings.CutSuffix(name, "."+strings.ToLower(strings.TrimSuffix(domain, "."))); ok && (stem == "" || len(rest) < len(stem)) {
			stem = rest
		}
	}
	return stem
}
