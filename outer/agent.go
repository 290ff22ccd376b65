package outer

import (
	"context"
	"path"

	"github.com/airlock/airlock/outer/internal/agent"
	"github.com/airlock/airlock/outer/internal/policy"
)

// Agent is a coding agent for which there is a preset.
type Agent struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	File    string `json:"file,omitempty"` // of the preset, unless that is built in

	preset *agent.Preset
}

// UserPresetFolder returns the folder of the user's own presets, which need not
// exist, or "" if there is no home folder. This package never reads it by itself.
func UserPresetFolder() string {
	if file := UserPolicyFile(); file != "" {
		return path.Join(path.Dir(file), policy.PresetFolder)
	}
	return ""
}

// Agents lists those that are built in, and those of a folder of presets unless that is "".
func Agents(folder string) (agents []*Agent, _ error) {
	names, err := agent.Names(folder)
	for _, name := range names {
		a, err := LoadAgent(folder, name)
		if err != nil {
			return nil, err
		}
		agents = append(agents, a)
	}
	return agents, typed(err)
}

// LoadAgent returns one of them. The folder's preset takes the place of one that is built in.
func LoadAgent(folder, name string) (*Agent, error) {
	preset, err := agent.Load(folder, name)
	if err != nil {
		return nil, typed(err)
	}
	return &Agent{Name: name, Summary: preset.Summary, File: preset.File, preset: preset}, nil
}

// Command returns a Cmd that runs the agent with args, under p on top of its preset.
// Until it ends, its sandbox shows in [List] under the agent's name, for [Attach].
// Its Notices get no line while it runs.
func (a *Agent) Command(ctx context.Context, p Policy, args ...string) *Cmd {
	return &Cmd{Args: append([]string{a.Name}, args...), ctx: ctx, policy: policy.Policy(p), agent: a.preset}
}
