package doctor

import (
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
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

const (
	columns, rows = 120, 40
	patience      = 20 * time.Second
	// A CLI that refuses a flag says so and leaves at once, but may take this long to load.
	survival = 2 * time.Second
)

// try starts the real CLI in a scratch folder with the flags of a named launch, and sends it nothing.
func try(l *launch.Launcher, p *provider.Provider) []Finding {
	scratch, err := os.MkdirTemp("", "spawn-doctor")
	if err != nil {
		return []Finding{finding("CLI", "", err)}
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	trial := *l
	trial.Supervisor = &agent.Supervisor{Store: &record.Store{Dir: filepath.Join(scratch, "state")}, Providers: l.Providers}
	flags := cell.Settings{Provider: p.Spec.Name, Dir: filepath.Join(scratch, "project")}
	if _, ok := p.Spec.Modes[membrane.Ask]; ok {
		flags.Mode = membrane.Ask
	}
	err = os.Mkdir(flags.Dir, 0o700)
	var plan membrane.Plan
	var home string
	if err == nil {
		plan, home, err = trial.Trial(launch.Order{Name: "doctor", Flags: flags})
	}
	if err != nil {
		return []Finding{finding("CLI", "", err)}
	}
	t, err := open(plan)
	if errors.Is(err, pty.ErrUnsupported) {
		return []Finding{finding("CLI", plan.Binary, nil), {"flags", Note, "not tried, since this system has no pty to start the CLI on"}}
	} else if err != nil {
		return []Finding{finding("CLI", "", err)}
	}
	defer t.close()
	return append([]Finding{finding("CLI", plan.Binary, nil)}, t.judge(p, home, plan.Args)...)
}

func (t *terminal) judge(p *provider.Provider, home string, args []string) []Finding {
	reading := membrane.Reading{State: membrane.Unknown}
	for {
		select {
		case <-t.ended:
			return []Finding{{"flags", Fail, fmt.Sprintf("the CLI ended (%s) when given %s. It said:\n%s",
				t.cmd.ProcessState, shellescape.QuoteCommand(args), plain.Tail(t.sight().Screen.Text, 10))}}
		case <-time.After(100 * time.Millisecond):
		}
		sight := t.sight()
		sight.Signal, _ = p.Observe(membrane.Process{PID: t.cmd.Process.Pid, Started: t.started, Home: home, Title: sight.Title})
		reading = p.Reader().Read(sight)
		known := reading.State != membrane.Unknown && reading.State != membrane.Starting
		accepted := finding("flags", strings.TrimSpace(fmt.Sprintf("accepted %.200s", shellescape.QuoteCommand(args))), nil)
		switch age := time.Since(t.started); {
		case age < survival:
		case known:
			return []Finding{accepted, finding("state", agent.Status{State: reading.State, Detail: reading.Detail}.Summary(), nil)}
		case len(p.Spec.Rules) == 0:
			return []Finding{accepted, {"state", Note, "it has no state rules, so its agents show as unknown"}}
		case age > patience:
			return []Finding{accepted, {"state", Fail, fmt.Sprintf("%s after %s, with the title %q and this screen:\n%s",
				reading.State, patience, sight.Title, plain.Tail(sight.Screen.Text, rows))}}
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

func open(plan membrane.Plan) (t *terminal, err error) {
	t = &terminal{cmd: exec.Command(plan.Binary, plan.Args...), started: time.Now(), ended: make(chan struct{})}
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

func (t *terminal) sight() membrane.Sight {
	t.mu.Lock()
	defer t.mu.Unlock()
	return membrane.Sight{Title: t.title, Screen: membrane.ParseScreen(t.emulator.String())}
}

func (t *terminal) close() {
	if t.process.PID != 0 {
		_ = (&proc.Family{Head: t.process}).End(2*time.Second, true)
	}
	<-t.ended
	_ = t.pty.Close()
}
