package ops

import (
	"path/filepath"
	"strings"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
)

// Flags are settings as a caller gives them. An empty one says nothing.
type Flags struct {
	Provider  string
	Dir       string // may be relative, or start with ~, on the host that acts
	Model     string
	Effort    string
	Mode      string
	Auth      string
	NoStarter bool
	Args      []string // the agent's own
	HasArgs   bool     // Args replace those of the cell or the last run, even if there are none
}

// settings checks the flags.
func (o *Ops) settings(c caller.Caller, f Flags) (s cell.Settings, err error) {
	s = cell.Settings{Provider: strings.ToLower(f.Provider), Model: f.Model, Effort: f.Effort, NoStarter: f.NoStarter}
	if f.HasArgs || len(f.Args) > 0 {
		s.Args = append([]string{}, f.Args...)
	}
	if s.Mode, err = cell.ParseMode(f.Mode); err != nil {
		return s, fault.New(fault.Usage, "--mode: %v", err)
	}
	if s.Auth, err = cell.ParseAuth(f.Auth); err != nil {
		return s, fault.New(fault.Usage, "--auth: %v", err)
	}
	if err = cell.CheckWord(f.Model); err != nil {
		return s, fault.New(fault.Usage, "--model: %v", err)
	}
	if err = cell.CheckWord(f.Effort); err != nil {
		return s, fault.New(fault.Usage, "--effort: %v", err)
	}
	// The shell leaves ~ alone in --cwd=~/x, and on another host only that host knows it.
	if rest, inHome := strings.CutPrefix(f.Dir+"/", "~/"); inHome {
		f.Dir = filepath.Join(o.paths.Home, rest)
	}
	if f.Dir != "" {
		s.Dir, err = c.Abs(f.Dir)
	}
	return s, err
}

// RunOptions are what a launch and a restart have in common.
type RunOptions struct {
	Flags  Flags
	Prompt string // the first
	Fresh  bool   // start a new conversation
	NoWait bool   // return as soon as the agent is executing
}

// commandLine is spawn's arguments, for a refusal to give to a person.
type commandLine []string

func (l commandLine) toggle(name string, on bool) commandLine {
	if !on {
		return l
	}
	return append(l, "--"+name)
}

func (l commandLine) option(name, value string) commandLine {
	return l.toggle(name+"="+value, value != "")
}

func (l commandLine) run(r RunOptions) commandLine {
	f := r.Flags
	l = l.option("provider", f.Provider).option("cwd", f.Dir).option("model", f.Model).option("mode", f.Mode).option("auth", f.Auth)
	l = l.option("effort", f.Effort).option("prompt", r.Prompt).toggle("fresh", r.Fresh).toggle("no-starter", f.NoStarter).toggle("no-wait", r.NoWait)
	return append(l.toggle("", f.HasArgs || len(f.Args) > 0), f.Args...)
}
