//go:build linux

package gate

import (
	"runtime"
	"testing"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey"
)

// Requests that only read take no lock.
func TestFollowSwapsTheWholeSurvey(t *testing.T) {
	root := plan.Rule{Source: "/", Dest: "/", Access: plan.Read, IsDir: true}
	granted := plan.Rule{Source: "/granted", Dest: "/granted", Access: plan.Write, IsDir: true}
	g, err := New(&survey.Survey{Plan: plan.Build([]plan.Rule{root}), Git: new(survey.Git)}, nil, Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	go g.Follow(&survey.Survey{Plan: plan.Build([]plan.Rule{root, granted}), Git: &survey.Git{HasReadOnlyFiles: true}})
	for !g.canWrite("/granted") {
		runtime.Gosched()
	}
	if !g.survey.Load().Git.HasReadOnlyFiles {
		t.Error("the gate does not know of the grant's read-only files")
	}
}
