package launch

import (
	"context"
	"errors"
	"os"
	"runtime"
	"strings"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

// Route is the membrane's choice, with the tmux server to use if that is the way.
type Route struct {
	membrane.Route
	Server tmuxlaunch.Server
	Seat   state.Seat // where on it the agent was, if it is to stay there
}

// Route asks the membrane how the plan is to be executed. It changes nothing.
func (p Planner) Route(ctx context.Context, plan Plan) (Route, error) {
	server, notInstalled := p.Caller.Tmux().Find()
	situation, err := p.situation(plan.Sources, notInstalled == nil)
	if err != nil {
		return Route{}, err
	}
	// Asked here, since a plugin's errors lose their kind on the way.
	if _, err := (membrane.Base{}).PreLaunch(situation); errors.Is(err, membrane.ErrDetachUnnamed) {
		return Route{}, fault.Invalid(err)
	}
	route, err := plan.Provider.Membrane(ctx).PreLaunch(situation)
	if err != nil {
		return Route{}, err
	}
	// An agent goes back to the server that it was on, unless a restart of the machine has taken its folder.
	if previous := plan.previous(); plan.Request.Repeats() && previous != nil && previous.Run.Pane != nil && !previous.Run.Process.Rebooted() {
		if _, err := os.Stat(previous.Run.Pane.Server.Socket); err == nil {
			server = previous.Run.Pane.Server
		}
	}
	return Route{Route: route, Server: server}, nil
}

func (p Planner) situation(src Sources, tmuxInstalled bool) (membrane.Situation, error) {
	s := membrane.Situation{
		Name:          src.Name,
		Detach:        src.Request.Detach == DetachAlways || src.Request.Detach == DetachIfNamed && src.Name != "",
		InsideTmux:    p.Caller.Tmux().Inside(),
		TmuxInstalled: tmuxInstalled,
		Terminal:      p.Caller.Terminal.Interactive(),
	}
	if runtime.GOOS != "windows" {
		return s, nil
	}
	s.LegacyConsole, s.WindowsTerminal = p.Caller.Terminal.Legacy, p.Caller.Env.Find("wt.exe") != ""
	s.Relaunch = strings.ToLower(p.Caller.Env.Get("SPAWN_WT"))
	if s.Relaunch != "" && s.Relaunch != "never" && s.Relaunch != "always" {
		return s, fault.New(fault.Usage, "SPAWN_WT is %q; make it never or always, or unset it", s.Relaunch)
	}
	return s, nil
}
