package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/handoff/receiver"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

const (
	columns, rows = 120, 40
	stateTimeout  = 20 * time.Second
	// A CLI that refuses a flag says so and leaves at once, but may take this long to load.
	survival = 2 * time.Second
)

// try starts the real CLI in a scratch folder with the flags of a named launch, and sends it nothing.
func try(ctx context.Context, planner launch.Planner, p *provider.Provider) []Finding {
	scratch, err := os.MkdirTemp("", "spawn-doctor")
	if err != nil {
		return []Finding{finding("CLI", "", err)}
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	plan, err := planIn(ctx, planner, p.Spec, scratch)
	if err != nil {
		return []Finding{finding("CLI", "", err)}
	}
	t, err := open(plan.Command)
	if errors.Is(err, pty.ErrUnsupported) {
		return []Finding{finding("CLI", plan.Command.Path, nil), {"flags", Note, "not tried, since this system has no pty to start the CLI on"}}
	} else if err != nil {
		return []Finding{finding("CLI", "", err)}
	}
	defer t.close()
	return append([]Finding{finding("CLI", plan.Command.Path, nil)}, t.judge(ctx, p, plan.Conversation().Home, plan.Command.Args)...)
}

// planIn makes the plan of a named launch, with its project and its state in a scratch folder.
func planIn(ctx context.Context, planner launch.Planner, spec membrane.Spec, scratch string) (launch.Plan, error) {
	planner.Store = record.Store{Dir: filepath.Join(scratch, "state")}
	flags := cell.Settings{Provider: spec.Name, Dir: filepath.Join(scratch, "project")}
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
	if plan, err = planner.Prepare(ctx, plan); err != nil {
		return plan, err
	}
	return plan, planner.Store.WriteFiles(plan.Name, plan.Files)
}

func (t *terminal) judge(ctx context.Context, p *provider.Provider, home string, args []string) []Finding {
	for {
		select {
		case <-t.ended:
			return []Finding{{"flags", Fail, fmt.Sprintf("the CLI ended (%s) when given %s. It said:\n%s",
				t.cmd.ProcessState, shellescape.QuoteCommand(args), plain.Tail(t.sight().Screen.Text, 10))}}
		case <-ctx.Done():
			return []Finding{finding("flags", "", ctx.Err())}
		case <-time.After(100 * time.Millisecond):
		}
		sight := t.sight()
		sight.Signal, _ = p.Membrane(ctx).Observe(membrane.Process{PID: t.cmd.Process.Pid, Started: t.started, Home: home, Title: sight.Title})
		reading := p.Reader().Read(sight)
		known := reading.State != membrane.Unknown && reading.State != membrane.Starting
		accepted := finding("flags", strings.TrimSpace(fmt.Sprintf("accepted %.200s", shellescape.QuoteCommand(args))), nil)
		switch age := time.Since(t.started); {
		case age < survival:
		case known:
			return []Finding{accepted, finding("state", agent.Status{State: reading.State, Detail: reading.Detail}.Summary(), nil)}
		case !p.HasRules():
			return []Finding{accepted, {"state", Note, "it has no state rules, so its agents show as unknown"}}
		case age > stateTimeout:
			return []Finding{accepted, {"state", Fail, fmt.Sprintf("%s after %s, with the title %q and this screen:\n%s",
				reading.State, stateTimeout, sight.Title, plain.Tail(sight.Screen.Text, rows))}}
		}
	}
}

// terminal is a CLI on a pty, with an emulator that keeps its screen and answers its queries.
type terminal struct {
	cmd     *exec.Cmd
	pty     *os.File
	process proc.ID
	started time.Time
	ended   chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	title    string
}

func open(plan receiver.Command) (t *terminal, err error) {
	t = &terminal{cmd: exec.Command(plan.Path, plan.Args...), started: time.Now(), ended: make(chan struct{})}
	t.cmd.Dir, t.cmd.Env = plan.Dir, slices.Concat(plan.Env, []string{"TERM=xterm-256color", "TMUX=", "TMUX_PANE="})
	if t.pty, err = pty.StartWithSize(t.cmd, &pty.Winsize{Cols: columns, Rows: rows}); err != nil {
		return nil, err
	}
	process, _ := proc.Get(t.cmd.Process.Pid)
	t.process, t.emulator = process.ID, vt.NewEmulator(columns, rows)
	t.emulator.SetCallbacks(vt.Callbacks{Title: func(title string) { t.title = title }})
	drained := make(chan struct{})
	go func() { _, _ = io.Copy(t.pty, t.emulator) }()
	go func() {
		_, _ = io.Copy(t, t.pty)
		close(drained)
	}()
	go func() {
		_ = t.cmd.Wait() // ProcessState has the outcome
		select {
		case <-drained:
		case <-time.After(time.Second):
		}
		close(t.ended)
	}()
	return t, nil
}

func (t *terminal) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emulator.Write(data)
}

func (t *terminal) sight() engine.Sight {
	t.mu.Lock()
	defer t.mu.Unlock()
	return engine.Sight{Title: t.title, Screen: engine.ParseScreen(t.emulator.String())}
}

func (t *terminal) close() {
	if t.process.PID != 0 {
		_ = (&proc.Family{Head: t.process}).End(context.Background(), 2*time.Second, true)
	}
	<-t.ended
	_ = t.pty.Close()
}
