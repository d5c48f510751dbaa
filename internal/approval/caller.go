// Package approval decides who may launch an agent that never asks. It guards against
// accidents and over-eager agents, and is no sandbox against the same user.
package approval

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

// Caller is whoever ran this command.
type Caller struct {
	Supervisor *agent.Supervisor
	Terminal   bool   // stdin is one
	Host       string // the name that a remote caller knows this machine by
	Afar       bool   // an agent on another host called, and so inherits nothing here

	once    sync.Once
	lineage []proc.Info
	specs   []membrane.Spec
	parent  *record.Record // the agent that is proved to be the caller
	sign    string         // why the caller counts as an agent, if it does
}

// identify goes by ancestry first, which no variable can fake.
func (c *Caller) identify() {
	c.once.Do(func() {
		c.lineage, c.specs = proc.Lineage(), c.Supervisor.Providers.BuiltIns()
		c.specs = slices.DeleteFunc(c.specs, func(s membrane.Spec) bool { return s.Shell })
		c.searchAncestors()
		named, _ := c.Supervisor.Store.Load(os.Getenv(paths.NameVar))
		for _, r := range []*record.Record{c.parent, named} {
			if r == nil || r.Shell {
				continue
			}
			c.suspect("it runs under the agent " + r.Name)
			if p, err := c.Supervisor.Providers.Get(r.Settings.Provider); err == nil {
				c.specs = append(c.specs, p.Spec) // a plugin's markers are known only to it
			}
		}
		for _, entry := range os.Environ() {
			if name, value, _ := strings.Cut(entry, "="); value != "" && c.IsMarker(name) {
				c.suspect("an agent has set " + name)
			}
		}
		if c.Afar {
			c.suspect("an agent on another host called it")
		}
	})
}

func (c *Caller) suspect(sign string) {
	if c.sign == "" {
		c.sign = sign
	}
}

// searchAncestors finds the nearest agent. A CLI may be several processes of its own name,
// so one without a record belongs to a recorded one only through an unbroken line of those.
func (c *Caller) searchAncestors() {
	var unrecorded string
	for _, process := range c.lineage {
		if r := c.Supervisor.Store.ByProcess(process.ID); r != nil && !r.Shell {
			c.parent = r
			c.suspect("it runs under the agent " + r.Name)
			return
		}
		cli := ""
		for _, name := range process.Programs() {
			if slices.ContainsFunc(c.specs, func(s membrane.Spec) bool { return s.Binary == name }) {
				cli = name
			}
		}
		if unrecorded != "" && cli != unrecorded {
			break
		}
		unrecorded = cli
	}
	if unrecorded != "" {
		c.suspect("it runs under " + unrecorded)
	}
}

// IsMarker reports whether some agent sets this variable for its tool calls.
func (c *Caller) IsMarker(name string) bool {
	return slices.ContainsFunc(c.specs, func(s membrane.Spec) bool { return MatchVariable(s.Markers, name) })
}

// MatchVariable reports whether a variable's name fits one of these patterns.
func MatchVariable(patterns []string, name string) bool {
	name = tmuxlaunch.FoldName(name)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if !strings.Contains(pattern, "*") {
			return pattern == name
		}
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

// Specs are those of every agent that the caller may be.
func (c *Caller) Specs() []membrane.Spec {
	c.identify()
	return c.specs
}

// IsAgent reports whether the caller is one.
func (c *Caller) IsAgent() bool {
	c.identify()
	return c.sign != ""
}

// NotPerson returns why the caller is not a person, or "" if it is one.
func (c *Caller) NotPerson() string {
	if c.IsAgent() {
		return c.sign
	}
	if !c.Terminal {
		return "it has no terminal"
	}
	// Any script can get a terminal from `tmux new-session -d`.
	if os.Getenv("TMUX") != "" || slices.ContainsFunc(c.lineage, proc.Info.IsTmuxServer) {
		pane, view, err := c.Pane()
		if err != nil {
			return fmt.Sprintf("it is inside tmux, and not in a pane that spawn can find (%v)", err)
		}
		if !view.Attached {
			return "nobody is attached to its tmux session, " + pane.Session
		}
	}
	return ""
}

// Unwatched reports that the caller is in a tmux session with no client. A switch
// of client from there would take over somebody else's terminal.
func (c *Caller) Unwatched() bool {
	if os.Getenv("TMUX") == "" {
		return false
	}
	_, view, err := c.Pane()
	return err == nil && !view.Attached
}

// Pane returns the tmux pane that the caller runs in, whatever the variables claim.
func (c *Caller) Pane() (tmuxlaunch.Pane, tmuxlaunch.View, error) {
	c.identify()
	server, err := tmuxlaunch.Find()
	if err != nil {
		return tmuxlaunch.Pane{}, tmuxlaunch.View{}, err
	}
	pane, view, err := server.Current()
	if err == nil && !slices.ContainsFunc(c.lineage, func(p proc.Info) bool { return p.PID == pane.PID }) {
		err = fmt.Errorf("it does not descend from pane %s", pane.ID)
	}
	return pane, view, err
}

// Holds returns what the calling agent may do now without asking, and its provider.
// It is nothing for any other caller.
func (c *Caller) Holds() (provider string, held []membrane.Loosening) {
	c.identify()
	if c.parent == nil || len(c.parent.Loosenings) == 0 {
		return "", nil
	}
	l, err := c.Supervisor.Look(c.parent.Name)
	if err != nil || l.State.Over() || l.Record.Run.Mark != c.parent.Run.Mark {
		return "", nil
	}
	switched := l.Switched()
	return l.Provider, slices.DeleteFunc(slices.Clone(l.Record.Loosenings), func(held membrane.Loosening) bool {
		return held.UndoneBy(l.Screen, switched)
	})
}

// Asks reports whether the caller is an agent that is not known to run without asking.
func (c *Caller) Asks() bool {
	if !c.IsAgent() {
		return false
	}
	_, held := c.Holds()
	return !slices.ContainsFunc(held, func(l membrane.Loosening) bool { return l.Full })
}
