package launch

import (
	"slices"

	"github.com/spawn/spawn/membrane"
)

// DryRun is a plan as it is printed. It names variables, and never holds their values.
type DryRun struct {
	Name         string        `json:"name"`
	Provider     string        `json:"provider"`
	Route        membrane.Way  `json:"route"`
	Binary       string        `json:"binary"`
	Args         []string      `json:"args"`
	Dir          string        `json:"cwd"`
	EnvSet       []string      `json:"env_set"`
	EnvRemoved   []string      `json:"env_removed"`
	Conversation string        `json:"conversation"`
	Mode         membrane.Mode `json:"mode"`
	Allowed      bool          `json:"allowed"`
}

// DryRun returns the plan that Launch would execute. The store must be read-only.
func (l *Launcher) DryRun(o Order) (DryRun, error) {
	src, j, err := l.rehearse(o)
	if j == nil {
		return DryRun{}, err
	}
	if l.tell(o, j); j.refusal != nil {
		l.Note(j.refusal.Error())
	}
	if src.running() {
		l.Note(src.name + " is running, so a launch would start nothing")
	}
	sorted := func(names []string) []string {
		return append([]string{}, slices.Compact(slices.Sorted(slices.Values(names)))...)
	}
	return DryRun{
		Name: j.name, Provider: j.provider.Spec.Name, Route: j.route.Way, Binary: j.plan.Binary, Args: append([]string{}, j.plan.Args...),
		Dir: j.plan.Dir, EnvSet: sorted(j.env.set), EnvRemoved: sorted(j.env.removed),
		Conversation: j.record.Conversation.ID, Mode: j.record.Mode(), Allowed: j.refusal == nil,
	}, nil
}
