package doctor

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/spawn/spawn/internal/handoff/receiver"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/tmuxlaunch"
)

const columns, rows = 120, 40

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
	t.cmd.Dir, t.cmd.Env = plan.Dir, slices.Concat(plan.Env, []string{"TERM=xterm-256color"})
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

// view has the styles too, since the box rule tells a hint from a draft by them.
func (t *terminal) view() tmuxlaunch.View {
	t.mu.Lock()
	defer t.mu.Unlock()
	screen := strings.ReplaceAll(t.emulator.Render(), "\a", "\x1b\\") // tmux ends a link that way
	return tmuxlaunch.View{Found: true, Captured: true, Title: t.title, Screen: screen}
}

func (t *terminal) close() {
	if t.process.PID != 0 {
		_ = (&proc.Family{Head: t.process}).End(context.Background(), 2*time.Second, true)
	}
	<-t.ended
	_ = t.pty.Close()
}
