// Package registry finds the hosts from which a package manager downloads, by
// asking it. Only the tool knows all the places where its settings may be.
package registry

import (
	"cmp"
	"encoding/json"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// tool says how to ask one package manager.
type tool struct {
	programs []string // the first on PATH is asked
	// script prints the settings. It starts in an empty folder, with the program in $0.
	script string
	urls   func(printed string, env environ.List) []string

	// A change to one of these makes an answer stale.
	// Of the files, a relative one is in the home folder, unless it starts at the
	// program's with "..", or at a variable's value with "$" and its name in lower case.
	files     string
	variables string // the starts of their names, in lower case
}

func toolFor(name policy.Registry) tool {
	switch name {
	case policy.RegistryNPM:
		return tool{
			programs: []string{"npm"}, script: `"$0" config list --json --no-update-notifier`, urls: npmURLs,
			files:     ".npmrc /etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc ../etc/npmrc ../npmrc $npm_config_userconfig $npm_config_globalconfig $npm_config_prefix/etc/npmrc",
			variables: "npm_config_",
		}
	case policy.RegistryGo:
		return tool{
			programs: []string{"go"}, script: `GOTOOLCHAIN=local "$0" env GOPROXY GOSUMDB`, urls: goURLs,
			files:     ".config/go/env ../go.env $goenv $goroot/go.env $xdg_config_home/go/env",
			variables: "goproxy gosumdb goenv goroot xdg_config_home",
		}
	case policy.RegistryPip:
		return tool{
			programs: []string{"pip3", "pip"}, script: `COLUMNS=9999 "$0" install --help && "$0" config list`, urls: pipURLs,
			files:     ".config/pip/pip.conf .pip/pip.conf /etc/pip.conf /etc/xdg/pip/pip.conf ../pip.conf $pip_config_file $xdg_config_home/pip/pip.conf $xdg_config_dirs/pip/pip.conf",
			variables: "pip_ xdg_config_",
		}
	case policy.RegistryCargo:
		return tool{
			programs: []string{"cargo"}, script: `RUSTC_BOOTSTRAP=1 "$0" -Zunstable-options config get --format json`, urls: cargoURLs,
			files:     ".cargo/config.toml .cargo/config $cargo_home/config.toml $cargo_home/config",
			variables: "cargo_",
		}
	default:
		const project = `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version></project>`
		return tool{
			programs: []string{"mvn"}, script: `echo '` + project + `' >pom.xml && "$0" -B -o -X -Dmaven.repo.local=local validate`, urls: mavenURLs,
			files:     ".m2/settings.xml .mavenrc /etc/maven/settings.xml ../conf/settings.xml $maven_home/conf/settings.xml $m2_home/conf/settings.xml",
			variables: "maven_ m2_home",
		}
	}
}

func npmURLs(printed string, _ environ.List) (urls []string) {
	var settings map[string]any
	_ = json.Unmarshal([]byte(printed), &settings) // Here and below, finding no host is the error.
	for key, value := range settings {
		if text, ok := value.(string); ok && (key == "registry" || strings.HasSuffix(key, ":registry")) {
			urls = append(urls, text)
		}
	}
	return urls
}

func goURLs(printed string, _ environ.List) (urls []string) {
	proxies, sumdb, _ := strings.Cut(printed, "\n")
	entries := strings.FieldsFunc(proxies, func(r rune) bool { return r == ',' || r == '|' })
	if fields := strings.Fields(sumdb); len(fields) > 0 { // NAME[+KEY] [URL]
		place, _, _ := strings.Cut(fields[len(fields)-1], "+")
		entries = append(entries, place)
	}
	for _, entry := range entries {
		if entry = strings.TrimSpace(entry); strings.Contains(entry, "://") {
			urls = append(urls, entry)
		} else if strings.ContainsAny(entry, ".:") { // Not "direct" or "off".
			urls = append(urls, "https://"+entry)
		}
	}
	return urls
}

func pipURLs(printed string, _ environ.List) (urls []string) {
	settings := regexp.MustCompile(`(?m)--index-url <url>.*\(default ([^\s)]+)\)|^\S*\.(?:extra-index-url|find-links)='(.*)'$`)
	for _, match := range settings.FindAllStringSubmatch(printed, -1) {
		urls = append(urls, strings.Fields(match[1]+strings.ReplaceAll(match[2], `\n`, " "))...)
	}
	if slices.Contains(rules(urls), "pypi.org:443") { // Only that index's pages say where its files are.
		urls = append(urls, "https://files.pythonhosted.org")
	}
	return urls
}

func cargoURLs(printed string, env environ.List) (urls []string) {
	var settings struct {
		Registries, Source map[string]struct {
			Index, Registry string
			ReplaceWith     string `json:"replace-with"`
		}
	}
	if json.Unmarshal([]byte(printed), &settings) != nil {
		return nil
	}
	for _, registry := range settings.Registries {
		urls = append(urls, registry.Index)
	}
	for _, source := range settings.Source {
		urls = append(urls, source.Registry)
	}
	for _, entry := range env { // Cargo leaves these out of what it prints.
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "CARGO_REGISTRIES_") && strings.HasSuffix(name, "_INDEX") {
			urls = append(urls, value)
		}
	}
	if settings.Source["crates-io"].ReplaceWith == "" { // And it prints no default.
		urls = append(urls, "https://index.crates.io", "https://static.crates.io")
	}
	return urls
}

// mavenURLs reads the lists of repositories, to which mirrors have been applied.
func mavenURLs(printed string, _ environ.List) (urls []string) {
	repository := regexp.MustCompile(`\((\w+://[^\s,]+), ([^)]*)\)`)
	for line := range strings.Lines(printed) {
		if !strings.Contains(line, "] Repositories (") {
			continue
		}
		for _, match := range repository.FindAllStringSubmatch(line, -1) {
			if !strings.Contains(match[2], "blocked") {
				urls = append(urls, match[1])
			}
		}
	}
	return urls
}

// rules returns the narrowest values of --allow-host for those of the URLs that name a host.
func rules(urls []string) (found []string) {
	usualPorts := map[string]string{"http": "80", "https": "443", "ssh": "22", "git": "9418"}
	for _, text := range urls {
		parsed, err := url.Parse(strings.TrimPrefix(text, "sparse+"))
		if err != nil {
			continue
		}
		target, err := hostrule.ParseTarget(net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), usualPorts[parsed.Scheme])), 0)
		if err != nil {
			continue
		}
		for _, rule := range target.Rule().WithLoopback() {
			found = append(found, rule.String())
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
