package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/creack/pty"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

// try starts the real CLI as a named launch would, with its project and its state in a scratch folder, and sends it nothing.
func try(ctx context.Context, planner launch.Planner, p *provider.Provider) []Finding {
	failed := func(err error) []Finding { return []Finding{finding("CLI", "", err)} }
	scratch, err := os.MkdirTemp("", "spawn-doctor")
	if err != nil {
		return failed(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	planner.Store = record.Store{Dir: filepath.Join(scratch, "state")}
	planner.Caller.Env = planner.Caller.Env.Without("TMUX", "TMUX_PANE") // the caller's pane is not the CLI's
	plan, err := planIn(ctx, planner, p.Spec, filepath.Join(scratch, "project"))
	if err != nil {
		return failed(err)
	}
	// With a record, the CLI's hooks and reports are heard. It names this process, since it must be there before the CLI is.
	if _, err := planner.Execute(ctx, plan, launch.Route{Route: membrane.Route{Way: membrane.InPlace}}, record.Grant{}); err != nil {
		return failed(err)
	}
	// A hook would otherwise start a watcher, which would notify the user of the trial.
	lock, err := planner.Store.LockWatcher(ctx, planner.Caller.Process())
	if err != nil {
		return failed(err)
	} else if lock != nil {
		defer lock.Unlock()
	}

	found := finding("CLI", plan.Command.Path, nil)
	t, err := open(plan.Command)
	if errors.Is(err, pty.ErrUnsupported) {
		return []Finding{found, {"flags", Note, "not tried, since this system has no pty to start the CLI on"}}
	} else if err != nil {
		return failed(err)
	}
	defer t.close()
	return append([]Finding{found}, t.watch(ctx, state.Looker{Store: planner.Store, Providers: planner.Providers}, plan)...)
}

func planIn(ctx context.Context, planner launch.Planner, spec membrane.Spec, project string) (launch.Plan, error) {
	flags := cell.Settings{Provider: spec.Name, Dir: project}
	if _, canAsk := spec.Modes[membrane.Ask]; canAsk {
		flags.Mode = membrane.Ask
	}
	if err := os.Mkdir(flags.Dir, 0o700); err != nil {
		return launch.Plan{}, err
	}
	choice, err := planner.Choose(ctx, launch.Sources{Name: "doctor", Flags: flags})
	if err != nil {
		return launch.Plan{}, err
	}
	plan, err := planner.Plan(ctx, choice)
	if err != nil {
		return plan, err
	}
	return planner.Prepare(ctx, plan)
}

// watch looks at the CLI until there is a verdict on it.
func (t *terminal) watch(ctx context.Context, looker state.Looker, plan launch.Plan) []Finding {
	args := shellescape.QuoteCommand(plan.Command.Args)
	accepted := finding("flags", strings.TrimSpace(fmt.Sprintf("accepted %.200s", args)), nil)
	var lastScreen string
	changed := t.started
	for {
		select {
		case <-t.ended:
			said := plain.Tail(engine.ParseScreen(t.view().Screen).Text, 10)
			return []Finding{{"flags", Fail, fmt.Sprintf("the CLI ended (%s) when given %s. It said:\n%s", t.cmd.ProcessState, args, said)}}
		case <-ctx.Done():
			return []Finding{finding("flags", "", ctx.Err())}
		case <-time.After(100 * time.Millisecond):
		}
		r, err := looker.Store.Load(plan.Name)
		if err != nil {
			return []Finding{finding("state", "", err)}
		}
		r.Run.Process = t.process
		view := t.view()
		cli := looker.ObserveTerminal(ctx, r, view)
		if cli.Screen.Text != lastScreen {
			lastScreen, changed = cli.Screen.Text, time.Now()
		}
		switch findings := judge(plan.Provider.Reader(), trial{cli: cli, title: view.Title, age: time.Since(t.started), still: time.Since(changed)}); {
		case findings == nil:
		case cli.Screen.Text == "": // nothing shows that it has even read its flags
			return findings
		default:
			return append([]Finding{accepted}, findings...)
		}
	}
}
