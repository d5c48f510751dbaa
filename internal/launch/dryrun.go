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

// Describe returns a plan for printing.
func (p Planner) Describe(plan Plan, route Route, allowed bool) DryRun {
	return DryRun{
		Name: plan.Name, Provider: plan.Settings.Provider, Route: route.Way,
		Binary: plan.Command.Path, Args: append([]string{}, plan.Command.Args...), Dir: plan.Command.Dir,
		EnvSet: sortedSet(plan.envSet), EnvRemoved: sortedSet(p.Caller.Env.MissingFrom(plan.Command.Env)),
		Conversation: plan.Conversation().ID, Mode: plan.Record().Mode(), Allowed: allowed,
	}
}

// sortedSet is never nil, so that JSON has an empty list and not null.
func sortedSet(names []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(names)))...)
}
