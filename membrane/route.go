package membrane

import (
	"errors"
	"fmt"

	"github.com/spawn/spawn/tmuxlaunch"
)

// Situation is what the host knows of where it was called from.
type Situation struct {
	Name          string // empty for an unnamed launch
	Detach        bool
	InsideTmux    bool // $TMUX is set
	TmuxInstalled bool
	Terminal      bool // stdin and stdout are a terminal

	LegacyConsole   bool   // a Windows console outside Windows Terminal
	WindowsTerminal bool   // wt.exe is installed
	Relaunch        string // $SPAWN_WT: "never", "always", or empty to go by LegacyConsole
}

// Way is how a plan gets executed.
type Way string

// The ways.
const (
	InPlace           Way = "in-place"
	InTmux            Way = "tmux"
	InWindowsTerminal Way = "windows-terminal"
)

// Route is PreLaunch's decision.
type Route struct {
	Way    Way
	Attach bool     // show the session on this terminal afterwards
	Notes  []string // lines for stderr
}

// Declined reports that nothing has taken the launch, so that the agent would run in place.
func (r Route) Declined() bool { return r.Way == InPlace }

// ErrDetachUnnamed means that a launch asked to detach, and gave nothing to find the agent by.
var ErrDetachUnnamed = errors.New("--detach needs a name: add --name NAME")

// PreLaunch sends a named launch to tmux, and declines the others.
func (Base) PreLaunch(s Situation) (Route, error) {
	switch {
	case s.Name == "" && s.Detach:
		return Route{}, ErrDetachUnnamed
	case s.Name == "":
		return Route{Way: InPlace}, nil
	case s.Detach && !s.TmuxInstalled:
		return Route{}, fmt.Errorf("%w, and a detached agent needs it: install tmux 3.2 or later (psmux on Windows)", tmuxlaunch.ErrNotInstalled)
	case s.Detach:
		return Route{Way: InTmux}, nil
	case s.InsideTmux:
		// The loop-breaker: `tmux new-session spawn --name X` must not make a second session.
		return Route{Way: InPlace, Notes: []string{"inside tmux, so " + s.Name + " runs in this pane; --detach gives it a session of its own"}}, nil
	case !s.TmuxInstalled:
		return Route{Way: InPlace, Notes: []string{"tmux is not installed, so " + s.Name + " runs in this terminal"}}, nil
	}
	return Route{Way: InTmux, Attach: s.Terminal}, nil
}

// PreferWindowsTerminal is the PreLaunch of a CLI whose input breaks on a legacy Windows
// console. It acts only where the base declines. To use it:
//
//	func (m Mine) PreLaunch(s membrane.Situation) (membrane.Route, error) { return m.PreferWindowsTerminal(s) }
func (b Base) PreferWindowsTerminal(s Situation) (Route, error) {
	route, err := b.PreLaunch(s)
	wanted := s.Relaunch == "always" || s.Relaunch != "never" && s.LegacyConsole
	switch {
	case err != nil, !route.Declined(), !wanted, !s.Terminal, s.InsideTmux:
		return route, err
	case !s.WindowsTerminal:
		route.Notes = append(route.Notes, b.Spec.Name+"'s input may break in this console; install Windows Terminal (wt.exe), or set SPAWN_WT=never")
		return route, nil
	}
	return Route{Way: InWindowsTerminal}, nil
}
