package names

import (
	"os"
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
