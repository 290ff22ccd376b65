//go:build linux

package review

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/symlink"
)

const installScript = "install script"

// runners are the names, at any depth, whose content a tool runs without being asked for it. They only order a review.
var runners = []struct {
	why   string
	names []string // a folder ends in a slash
}{
	{installScript, []string{
		"setup.py", "build.rs", "binding.gyp", "extconf.rb", "Makefile.PL", ".pnpmfile.cjs", ".pnp.cjs", ".yarn/plugins/", ".yarn/releases/",
		"sitecustomize.py", "usercustomize.py", "gradlew", "mvnw", "gradle/wrapper/", ".mvn/",
	}},
	{"tool settings", []string{".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", ".cargo/", ".gitmodules", ".gitattributes", ".lfsconfig", "mise.toml", ".mise.toml"}},
	{"CI", []string{
		".github/workflows/", ".github/actions/", ".gitlab-ci.yml", ".gitlab/ci/", ".circleci/", ".buildkite/", ".forgejo/", ".gitea/", ".woodpecker/", ".woodpecker.yml", ".ci/",
		"Jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml", ".travis.yml", ".drone.yml", ".cirrus.yml", "appveyor.yml", ".readthedocs.yaml",
	}},
	{"hook", []string{".husky/", ".githooks/", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", ".lefthook/", ".overcommit.yml", ".envrc"}},
}

// whyRun says why the host may come to run what a change brings, or returns "".
func (r *Review) whyRun(it *item) string {
	if !it.New.HasContent() {
		return ""
	}
	for _, runner := range runners {
		if slices.ContainsFunc(runner.names, func(name string) bool {
			return strings.HasSuffix(it.path, name) && path.Base(it.path) == name || name[len(name)-1] == '/' && strings.Contains("/"+it.Name, "/"+name)
		}) {
			return runner.why
		}
	}
	switch {
	case it.New.IsLink() && r.leadsOut(it):
		return "link out of the workspace"
	case path.Ext(it.Name) == ".pth", path.Base(it.Name) == "package.json" && changesInstallScripts(it):
		return installScript
	case it.New.IsRegular() && it.New.Mode&0o111 != 0 && (!it.Old.IsRegular() || it.Old.Mode&0o111 == 0):
		return "new executable"
	default:
		return ""
	}
}

// changesInstallScripts also says yes if it cannot tell.
func changesInstallScripts(it *item) bool {
	read := func(tree *draft.Tree) (map[string]any, bool) {
		var manifest map[string]any // A struct would match keys in any case, as npm does not.
		text, err := tree.Read(it.Name, 1<<20)
		ok := err == nil && json.Unmarshal(text, &manifest) == nil
		scripts, _ := manifest["scripts"].(map[string]any)
		return scripts, ok
	}
	after, ok := read(it.Part.Upper)
	var before map[string]any
	if it.Old.IsRegular() {
		before, _ = read(it.Part.Host)
	}
	return !ok || slices.ContainsFunc(strings.Fields("preinstall install postinstall preprepare prepare postprepare prepublish prepack postpack dependencies"), func(key string) bool {
		script, _ := after[key].(string)
		return script != "" && script != before[key]
	})
}

// leadsOut follows a link as it would be followed once the draft is applied.
func (r *Review) leadsOut(it *item) bool {
	walked, err := symlink.Walk(it.path, true, func(dir, name string) (string, error) {
		part, name := r.draft.PartAt(path.Join(dir, name))
		if part == nil {
			return "", nil
		}
		tree, err := part.Source(name)
		if err != nil || tree == nil {
			return "", err
		} else if st, err := tree.Lstat(name); err != nil || !st.IsLink() {
			return "", err
		}
		target, err := tree.Read(name, 1<<16)
		return string(target), err
	})
	return err != nil || !plan.Within(walked.Path(), r.workspace)
}

// isGitData reports whether a change is one of git's own files, which no patch can hold.
func isGitData(it *item) bool { return it.gitFolder != "" || gitFolderOn(it) != "" }

// gitFolderOn returns the host path of the innermost .git at or above a change, or "".
func gitFolderOn(it *item) string {
	for name := it.Name; name != "."; name = path.Dir(name) {
		if rules.IsDotGit(path.Base(name)) {
			return it.Part.Host.Abs(name)
		}
	}
	return ""
}
