package launch

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/systemd"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/handoff"
	"github.com/spawn/spawn/tmuxlaunch"
)

// execute hands the plan to the base's launch, and reports whether the run got as far as its record.
func (l *Launcher) execute(o Order, j *job, unlock func()) (placed bool, err error) {
	launch := membrane.Launch{
		Plan: j.plan, Route: j.route, Self: j.self, Server: j.server, Note: l.Note,
		Session: tmuxlaunch.Session{Name: j.name, Owner: digest(l.Store.Dir), Mark: j.record.Run.Mark, NotifyOnTitle: j.provider.Spec.Store.InTitle},
		Placed: func(p membrane.Placement) error {
			if j.name != "" {
				if err := l.register(j, p); err != nil {
					return err
				}
			}
			if placed = true; p.Way == membrane.InPlace {
				l.Providers.Close()
				unlock() // on Windows this process stays for as long as the agent does
			}
			return nil
		},
	}
	if j.route.Way != membrane.InPlace {
		if launch.SocketDir, err = l.Paths.Sockets(); err != nil {
			return false, err
		}
	}
	if o.Unit != "" {
		launch.Session.Under, launch.PaneUnder = systemd.Scopes(o.Unit)
	}
	if j.name != "" {
		launch.Notify = l.notify(j)
		// An agent that ignored the loss of its terminal is still there, and a name never runs twice.
		if j.last != nil && j.last.Record.Run.Process.Alive() && j.last.Record.Run.Process.PID != os.Getpid() {
			err = l.Sweep(j.last.Record)
		}
		if err = errors.Join(err, l.Store.WriteFiles(j.name, j.plan.Files)); err != nil {
			return false, err
		}
	}
	j.record.Run.Started = time.Now()
	err = membrane.Base{}.Launch(launch)
	if errors.Is(err, tmuxlaunch.ErrForeignSession) {
		err = fmt.Errorf("tmux has a session named %s already, and %w; pick another name, or rename it with `tmux rename-session`", j.name, err)
	}
	return placed, err
}

// register saves the record before the agent runs, so that no agent is ever without one.
func (l *Launcher) register(j *job, p membrane.Placement) error {
	process, alive := proc.Get(p.PID)
	if !alive {
		return errors.New("the agent's process ended before it could start")
	}
	run, serverPID := &j.record.Run, p.Tmux.ServerPID
	run.Way, run.Process = p.Way, process.ID
	if p.Way == membrane.InTmux {
		run.Pane = &p.Tmux.Pane
	} else if p.Way == membrane.InPlace && os.Getenv("TMUX") != "" {
		if pane, view, err := l.Caller.Pane(); err == nil && onTerminal(view.TTY) {
			run.Pane, serverPID = &pane, view.ServerPID
		}
	}
	if server, alive := proc.Get(serverPID); alive {
		run.Server = server.ID
	} else {
		run.Pane = nil
	}
	if j.last != nil {
		run.Crashes = j.last.Record.Crashes()
	}
	if prior := j.previous(); prior != nil {
		if prior.Stillborn {
			j.record.Prior = prior.Prior
		} else {
			j.record.Prior = new(*prior)
			j.record.Prior.Prior = nil
		}
	}
	return l.Store.Begin(j.record)
}

// onTerminal reports whether keys sent to this device reach our stdin, and not, say, an editor that we run in.
func onTerminal(device string) bool {
	theirs, err := os.Stat(device)
	ours, _ := os.Stdin.Stat()
	return device == "" || err == nil && ours != nil && os.SameFile(ours, theirs)
}

// isExit reports that the agent ran in place as a child, and that err is only its exit code.
func isExit(err error) bool { return errors.As(err, new(handoff.Exit)) }
