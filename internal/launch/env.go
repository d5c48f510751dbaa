package launch

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/approval"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/systemd"
	"github.com/spawn/spawn/tmuxlaunch"
)

// environment is the launcher's, and a note of each name that the launch sets or removes.
type environment struct {
	entries      []string
	set, removed []string
}

// nameOf allows for the names that start with "=" on Windows.
func nameOf(entry string) string {
	if at := strings.Index(entry[min(1, len(entry)):], "="); at >= 0 {
		return entry[:at+1]
	}
	return entry
}

func sameName(a, b string) bool { return tmuxlaunch.FoldName(a) == tmuxlaunch.FoldName(b) }

func (e *environment) get(name string) string {
	for _, entry := range e.entries {
		if known := nameOf(entry); sameName(known, name) {
			return strings.TrimPrefix(entry[len(known):], "=")
		}
	}
	return ""
}

// names returns those of the variables that are not empty and fit the patterns.
func (e *environment) names(patterns []string) (names []string) {
	for _, entry := range e.entries {
		if name := nameOf(entry); len(entry) > len(name)+1 && approval.MatchVariable(patterns, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (e *environment) remove(patterns ...string) {
	e.entries = slices.DeleteFunc(e.entries, func(entry string) bool {
		matched := approval.MatchVariable(patterns, nameOf(entry))
		if matched {
			e.removed = append(e.removed, nameOf(entry))
		}
		return matched
	})
}

func (e *environment) put(name, value string) {
	e.entries = append(slices.DeleteFunc(e.entries, func(entry string) bool { return sameName(nameOf(entry), name) }), name+"="+value)
	e.removed = slices.DeleteFunc(e.removed, func(removed string) bool { return sameName(removed, name) })
	e.set = append(e.set, name)
}

func (e *environment) setAll(entries []string) {
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		e.put(name, value)
	}
}

func (e *environment) list() []string { return slices.Clone(e.entries) }

// chooseEnv is the one place where an agent's environment is made.
func (l *Launcher) chooseEnv(o Order, j *job) error {
	e := &environment{entries: os.Environ()}
	j.env = e
	markers := slices.Concat([]string{paths.NameVar}, systemd.Markers, j.provider.Spec.Markers)
	for _, spec := range l.Caller.Specs() {
		markers = append(markers, spec.Markers...)
		for _, companion := range spec.Companions {
			if slices.Contains(e.entries, companion) && len(e.names(spec.Markers)) > 0 {
				e.remove(nameOf(companion))
			}
		}
	}
	e.remove(markers...)

	var own map[string]string
	if j.cell != nil {
		own = j.cell.Env
	}
	if err := j.chooseBilling(o, own); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		e.put(name, own[name])
	}
	if pwd := e.get("PWD"); pwd != "" && !samePath(pwd, j.record.Dir) {
		e.put("PWD", j.record.Dir) // Node and shells believe it over the real folder
	}
	if j.name != "" {
		e.put(paths.NameVar, j.name)
	}
	e.put(paths.StateVar, l.Store.Dir)
	return nil
}

// chooseBilling makes sure that an agent is not billed differently by accident of who launched it.
func (j *job) chooseBilling(o Order, own map[string]string) error {
	patterns, auth, previous := j.provider.Spec.Billing, j.record.Settings.Auth, j.previous()
	// A service's environment is declared, so a cell takes it as it would at its first launch.
	asBefore := o.Again && previous != nil && o.Flags.Auth == "" && auth == previous.Settings.Auth &&
		previous.Settings.Provider == j.provider.Spec.Name && (!o.Service || j.cell == nil)
	overridden := func(name string) bool { _, ok := own[name]; return ok }
	present := slices.DeleteFunc(j.env.names(patterns), overridden)
	var withheld []string
	switch {
	case auth == cell.Subscription:
		if withheld = present; len(withheld) > 0 {
			j.note("auth is subscription, so withholding %s", strings.Join(withheld, ", "))
		}
		j.env.remove(patterns...)
	case asBefore:
		if missing := without(slices.DeleteFunc(slices.Clone(previous.Billing), overridden), present); len(missing) > 0 {
			return fault.New(fault.Usage, "%s ran with %s, which is not set here, so it would be billed differently; set it, or choose with `spawn restart %[1]s --auth inherit|subscription`",
				j.name, strings.Join(missing, ", "))
		}
		if withheld = without(present, previous.Billing); len(withheld) > 0 {
			j.note("%s last ran without %s, so withholding it; --auth inherit passes it", j.name, strings.Join(withheld, ", "))
		}
		j.env.remove(withheld...)
	case auth == "" && j.cell != nil && len(present) > 0:
		return fault.New(fault.BadCell, "%s does not say how it is billed, and %s is set here; add `auth: subscription` to withhold it, or `auth: inherit` to use it",
			j.cell.Path, strings.Join(present, ", "))
	}
	j.record.Billing = without(present, withheld)
	return nil
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
