//go:build linux

package tools_test

import "github.com/airlock/airlock/integration/rig/registry"

// tool is a real program and a small job for it. In its texts URL is the
// registry, NAME a package, and VERSION that package's stand-in version.
type tool struct {
	needs    []string
	settings registry.Files // below the home folder
	env      []string
	// prepare runs first, on the host. What it puts in $OUTSIDE stands for the registry.
	prepare string
	// add makes NAME the project's one dependency, and installs it.
	add string
	// restore installs it again in a clean checkout. It defaults to add.
	restore string
	// use shows "genuine NAME", unless add does.
	use string
	// refetch is what the host must run first, if an install leaves the packages in the home alone.
	refetch string
	// local is for a tool that has no use for the registry.
	local bool
	// slow leaves out the last steps.
	slow bool
}

const (
	npmrc       = "registry=URL/npm/\nupdate-notifier=false\n"
	newPackage  = `echo '{"name": "p"}' >package.json; `
	requireName = `node -p 'require("NAME")'`
	// Java takes the home from the account, not from HOME. The rest makes it start sooner.
	javaOptions = "JAVA_TOOL_OPTIONS=-Duser.home=~ -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
	// Chromium's own sandbox cannot nest.
	chromium = `echo '<script>document.write("genuine " + "NAME")</script>' >page.html
		chromium ${INSIDE:+--no-sandbox} $(test "$(id -u)" != 0 || echo --no-sandbox) --headless --disable-gpu --disable-quic --no-first-run \
		--disable-background-networking --disable-component-update --disable-sync --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom "file://$PWD/page.html"`
)

func pnpm(program string) tool {
	return tool{
		needs:    []string{program},
		settings: registry.Files{".npmrc": npmrc, ".config/pnpm/config.yaml": "updateNotifier: false\n"},
		add:      newPackage + program + " add NAME",
		// It picks its store anew for a project below the top of the workspace.
		restore: program + " install --frozen-lockfile; (cd build; " + newPackage + program + ` store path | grep "^$HOME/.local/")`,
		use:     program + " exec " + requireName,
	}
}

var tools = map[string]tool{
	"pnpm 10": pnpm("pnpm10"),
	"pnpm 12": pnpm("pnpm12"),
	"bun": {
		needs:    []string{"bun"},
		settings: registry.Files{".bunfig.toml": "[install]\nregistry = \"URL/npm/\"\n"},
		add:      newPackage + "bun add NAME",
		restore:  "bun install --frozen-lockfile",
		use:      `bun --no-install -p 'require("NAME")'`,
	},
	"yarn 1": {
		needs:    []string{"yarn1"},
		settings: registry.Files{".yarnrc": "registry \"URL/npm/\"\ndisable-self-update-check true\n"},
		// It would fall back on /tmp, with a warning.
		add:     newPackage + `yarn1 add NAME; yarn1 cache dir | grep "^$HOME/"`,
		restore: "yarn1 install --frozen-lockfile",
		use:     requireName,
	},
	"yarn 4": {
		needs:    []string{"yarn4"},
		settings: registry.Files{".yarnrc.yml": "npmRegistryServer: URL/npm\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n"},
		add:      newPackage + "touch yarn.lock; yarn4 add NAME",
		restore:  "yarn4 install --immutable",
		use:      "yarn4 " + requireName,
		refetch:  "yarn4 install --immutable",
	},
	"deno": {
		needs:   []string{"deno"},
		env:     []string{"NPM_CONFIG_REGISTRY=URL/npm/", "DENO_NO_UPDATE_CHECK=1"},
		add:     "echo {} >deno.json; deno add npm:NAME",
		restore: "deno install --frozen",
		use:     `deno eval 'import text from "NAME"; console.log(text)'`,
	},
	"corepack": {
		needs: []string{"corepack"},
		env:   []string{"COREPACK_NPM_REGISTRY=URL/npm", "COREPACK_INTEGRITY_KEYS=0"},
		add:   `echo '{"packageManager": "pnpm@VERSION"}' >package.json; corepack pnpm`,
	},
	"node-gyp": {
		needs: []string{"node-gyp12", "python3", "make", "g++"},
		add: `echo '{"targets": [{"target_name": "p", "sources": ["p.c"]}]}' >binding.gyp; printf '#include <node.h>\nchar text[] = TEXT;' >p.c
			node-gyp12 rebuild --target=VERSION --dist-url=URL/node`,
		use: "grep -ao 'genuine [a-z]*' build/Release/p.node",
	},
	"pre-commit": {
		needs: []string{"pre-commit"},
		prepare: `for name in alpha beta gamma; do git init -q "$OUTSIDE/$name"; cd "$OUTSIDE/$name"
			echo '[{id: say, name: say, entry: say, language: script}]' >.pre-commit-hooks.yaml; printf '#!/bin/sh\necho genuine %s' $name >say
			chmod +x say; git add .; git commit -qm hook; git tag v1; done`,
		add: `echo "repos: [{repo: $OUTSIDE/NAME, rev: v1, hooks: [{id: say, always_run: true}]}]" >.pre-commit-config.yaml
			pre-commit run --all-files --verbose`,
		local: true,
	},
	"ccache": {
		needs:   []string{"ccache", "gcc"},
		add:     `echo 'int puts(const char *); int main(void) { puts("genuine NAME"); }' >p.c; CCACHE_STATSLOG=build/log ccache gcc -c -o build/p.o p.c; grep cache_miss build/log`,
		restore: "CCACHE_STATSLOG=build/log ccache gcc -c -o build/p.o p.c; grep cache_hit build/log",
		use:     "gcc -o build/p build/p.o; build/p",
		local:   true,
	},
	"gradle": {
		needs: []string{"gradle9", "java"},
		// The client's own memory settings spare it a second JVM.
		settings: registry.Files{".gradle/gradle.properties": "org.gradle.daemon=false\norg.gradle.jvmargs=-Xmx256m\norg.gradle.internal.instrumentation.agent=false\n"},
		env:      []string{javaOptions, "GRADLE_OPTS=-Xmx256m"},
		add: `touch settings.gradle; echo 'repositories { maven { url = "URL/maven"; allowInsecureProtocol = true } }
			println configurations.detachedConfiguration(dependencies.create("test:NAME:1@pom")).singleFile.text' >build.gradle; gradle9 help`,
		slow: true,
	},
	"maven": {
		needs:    []string{"mvn"},
		settings: registry.Files{".m2/settings.xml": "<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>URL/maven</url></mirror></mirrors></settings>"},
		env:      []string{javaOptions},
		add: `echo '<project><modelVersion>4.0.0</modelVersion><parent><groupId>test</groupId><artifactId>NAME</artifactId><version>1</version></parent>
			<artifactId>p</artifactId><name>${text}</name></project>' >pom.xml; mvn --batch-mode validate`,
		slow: true,
	},
	"micromamba": {
		needs:    []string{"micromamba"},
		settings: registry.Files{".condarc": "channels: [URL/conda]\n"},
		add:      "micromamba create --yes --prefix ./build/env NAME",
		restore:  "micromamba create --yes --prefix ./build/env --offline NAME",
		use:      "micromamba run --prefix ./build/env cat build/env/NAME",
	},
	"chromium": {
		needs:   []string{"chromium"},
		add:     chromium,
		restore: chromium + " --user-data-dir=build/profile",
		local:   true,
		slow:    true,
	},
}
