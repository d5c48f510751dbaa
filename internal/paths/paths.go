// Package paths says where spawn keeps its files.
package paths

import (
	"path/filepath"

	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/fault"
)

// The variables that an agent finds in its environment.
const (
	StateVar = "SPAWN_STATE_DIR"
	NameVar  = "SPAWN_NAME"
)

// Paths are spawn's folders. None of them need exist.
type Paths struct {
	Home       string // empty if the environment names none
	ConfigHome string // $XDG_CONFIG_HOME or its default; empty if there is no way to tell
	State      string
}

// Find reads the folders from an environment. An empty variable counts as unset,
// and so does a relative XDG one, as that specification asks.
func Find(env environ.List) (Paths, error) {
	absolute := func(candidates ...string) string {
		for _, dir := range candidates {
			if filepath.IsAbs(dir) {
				return filepath.Clean(dir)
			}
		}
		return ""
	}
	if state := env.Get(StateVar); state != "" && !filepath.IsAbs(state) {
		return Paths{}, fault.New(fault.Usage, "%s is %q, which would name another folder from each place; make it absolute", StateVar, state)
	}
	home := absolute(env.Get(homeVar))
	p := Paths{
		Home:       home,
		ConfigHome: absolute(env.Get("XDG_CONFIG_HOME"), filepath.Join(home, ".config")),
		State:      absolute(env.Get(StateVar), filepath.Join(env.Get("XDG_STATE_HOME"), "spawn"), filepath.Join(home, ".local", "state", "spawn")),
	}
	if p.State == "" {
		return p, fault.New(fault.Usage, "there is no folder for spawn's state: set %s, or %s", homeVar, StateVar)
	}
	return p, nil
}

// Config returns a path in spawn's config folder, or "" if there is no such folder.
func (p Paths) Config(elements ...string) string {
	if p.ConfigHome == "" {
		return ""
	}
	return filepath.Join(p.ConfigHome, "spawn", filepath.Join(elements...))
}
