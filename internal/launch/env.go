package launch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/systemd"
)

// environment is an agent's, with the names that the launch has set in it.
type environment struct {
	list environ.List
	set  []string
}

func (e environment) with(entries ...string) environment {
	set := slices.Clone(e.set)
	for _, entry := range entries {
		name, _ := environ.Split(entry)
		set = append(set, name)
	}
	return environment{list: e.list.With(entries...), set: set}
}

func (e environment) without(patterns ...string) environment {
	return environment{list: e.list.Without(patterns...), set: e.set}
}

// environment is the one place where an agent's is made from its caller's.
func (p Planner) environment(c Choice, billing billing) environment {
	env := environment{list: p.Caller.Env}.withFormerVariables().without(p.markers(c)...).without(billing.remove...)
	var own []string
	for _, name := range slices.Sorted(maps.Keys(c.cellEnv())) {
		own = append(own, name+"="+c.Cell.Env[name])
	}
	env = env.with(own...)
	if pwd := env.list.Get("PWD"); pwd != "" && !samePath(pwd, c.Place.Dir) {
		env = env.with("PWD=" + c.Place.Dir) // Node and shells believe it over the real folder
	}
	if c.Name != "" {
		env = env.with(paths.NameVar + "=" + c.Name)
	}
	return env.with(paths.StateVar + "=" + p.Store.Dir)
}

// markers are the variables that would tell the agent that it is another's tool call, or a unit.
func (p Planner) markers(c Choice) []string {
	markers := slices.Concat([]string{paths.NameVar}, systemd.Markers, c.Provider.Spec.Markers)
	for _, spec := range p.Agents {
		markers = append(markers, spec.Markers...)
		for _, companion := range spec.Companions {
			if slices.Contains(p.Caller.Env, companion) && len(p.Caller.Env.Names(spec.Markers)) > 0 {
				name, _ := environ.Split(companion)
				markers = append(markers, name)
			}
		}
	}
	return markers
}

// billing is what becomes of the provider's key and endpoint variables.
type billing struct {
	passed []string // the names that the agent inherits
	remove []string // patterns
	notes  []string
}

// chooseBilling makes sure that an agent is not billed differently by accident of who launched it.
func chooseBilling(c Choice, callerEnv environ.List) (billing, error) {
	patterns, own := c.Provider.Spec.Billing, slices.Collect(maps.Keys(c.cellEnv()))
	present := except(callerEnv.Names(patterns), own)
	switch {
	case c.Settings.Auth == cell.Subscription:
		b := billing{remove: patterns}
		if len(present) > 0 {
			b.notes = []string{"auth is subscription, so withholding " + strings.Join(present, ", ")}
		}
		return b, nil
	case c.billedAsBefore():
		return keepBilling(c.Name, except(c.previous().Billing, own), present)
	case c.Settings.Auth == "" && c.Cell != nil && len(present) > 0:
		return billing{}, fault.New(fault.BadCell, "%s does not say how it is billed, and %s is set here; add `auth: subscription` to withhold it, or `auth: inherit` to use it",
			c.Cell.Path, strings.Join(present, ", "))
	}
	return billing{passed: present}, nil
}

func (c Choice) billedAsBefore() bool {
	previous := c.previous()
	// A service's environment is declared, so a cell takes it as it would at its first launch.
	declared := c.Request.Kind == Service && c.Cell != nil
	return c.Request.Repeats() && !declared && previous != nil && c.Request.Flags.Auth == "" &&
		previous.Settings.Auth == c.Settings.Auth && previous.Settings.Provider == c.Settings.Provider
}

// keepBilling passes the variables that the agent ran with, and no others.
func keepBilling(name string, ranWith, present []string) (billing, error) {
	if missing := except(ranWith, present); len(missing) > 0 {
		return billing{}, fault.New(fault.Usage, "%s ran with %s, which is not set here, so it would be billed differently; set it, or choose with `spawn restart %[1]s --auth inherit|subscription`",
			name, strings.Join(missing, ", "))
	}
	b := billing{passed: ranWith, remove: except(present, ranWith)}
	if len(b.remove) > 0 {
		b.notes = []string{fmt.Sprintf("%s last ran without %s, so withholding it; --auth inherit passes it", name, strings.Join(b.remove, ", "))}
	}
	return b, nil
}

func except(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
