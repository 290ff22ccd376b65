//go:build linux

package survey

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/airlock/airlock/outer/internal/state/toolcache"
)

// toolFolder is a row of the table of what --home caches makes writable.
type toolFolder struct {
	paths   string // below the home folder
	movedBy string // variables that name another location, each as NAME or NAME/FOLDER
	// ifPresent is for a folder whose mere existence changes where its tool looks.
	ifPresent bool
	// empty is for a credential store that its tool cannot start without writing to.
	empty bool
}

// toolFolders must name nothing that could hold a project, such as ~/go/src,
// ~/.julia/dev or a clone in ~/micromamba: a write there would seem to succeed.
var toolFolders = [...]toolFolder{
	{paths: ".cache .local/share .local/state", movedBy: "XDG_CACHE_HOME XDG_DATA_HOME XDG_STATE_HOME"},
	{paths: ".npm .config/configstore", movedBy: "npm_config_cache NPM_CONFIG_CACHE npm_config_devdir npm_config_store_dir pnpm_config_store_dir PNPM_CONFIG_STORE_DIR PNPM_HOME"},
	{paths: ".yarn .bun .deno .config/yarn", movedBy: "YARN_CACHE_FOLDER YARN_GLOBAL_FOLDER COREPACK_HOME BUN_INSTALL BUN_INSTALL_CACHE_DIR DENO_DIR PLAYWRIGHT_BROWSERS_PATH"},
	{paths: ".pnpm-store .node-gyp .electron-gyp .volta .nvm/.cache", ifPresent: true},
	{paths: "go/pkg go/bin .config/go/telemetry", movedBy: "GOPATH/pkg GOPATH/bin GOMODCACHE GOCACHE GOLANGCI_LINT_CACHE"},
	{paths: ".cargo .rustup", movedBy: "CARGO_HOME RUSTUP_HOME SCCACHE_DIR"},
	{paths: ".gradle .m2 .ivy2 .sbt .java .konan .android", movedBy: "GRADLE_USER_HOME COURSIER_CACHE"},
	{paths: ".conda .mamba", movedBy: "MAMBA_ROOT_PREFIX CONDA_PKGS_DIRS PIP_CACHE_DIR UV_CACHE_DIR UV_TOOL_DIR UV_PYTHON_INSTALL_DIR PRE_COMMIT_HOME"},
	{paths: "micromamba/pkgs micromamba/envs miniforge3/pkgs miniconda3/pkgs anaconda3/pkgs .pixi .ipython", ifPresent: true},
	{paths: ".nuget .dotnet .bundle .pub-cache .dart-tool .conan2", movedBy: "NUGET_PACKAGES PUB_CACHE CCACHE_DIR"},
	{paths: ".ccache .gem .composer .cabal .stack .hex .mix .opam .pki", ifPresent: true},
	{paths: ".julia/packages .julia/artifacts .julia/compiled .julia/registries .julia/logs .julia/scratchspaces", ifPresent: true},
	{paths: ".config/chromium .config/google-chrome .config/google-chrome-for-testing", empty: true},
	{paths: ".config/chromium-headless .config/google-chrome-headless .config/google-chrome-for-testing-headless", empty: true},
}

// namedFolder is a tool's folder on this host.
type namedFolder struct {
	path string
	*toolFolder
}

// toolFolders lists the user's, as they are named. A folder that has been moved is listed in both places.
func (s *surveyor) toolFolders() (folders []namedFolder) {
	env, home := s.scope.caller.Env, s.scope.home
	config := s.scope.caller.Path("XDG_CONFIG_HOME")
	for i := range toolFolders {
		row := &toolFolders[i]
		for name := range strings.FieldsSeq(row.paths) {
			folders = append(folders, namedFolder{home + "/" + name, row})
			if rest, ok := strings.CutPrefix(name, ".config/"); ok && config != "" {
				folders = append(folders, namedFolder{path.Join(config, rest), row})
			}
		}
		for setting := range strings.FieldsSeq(row.movedBy) {
			variable, below, _ := strings.Cut(setting, "/")
			if dirs := filepath.SplitList(env.Get(variable)); len(dirs) > 0 && path.IsAbs(dirs[0]) { // Of a list, tools write to the first.
				folders = append(folders, namedFolder{path.Join(dirs[0], below), row})
			}
		}
	}
	for _, dir := range toolcache.Configured(home, env) {
		folders = append(folders, namedFolder{dir, new(toolFolder)})
	}
	return folders
}
