//go:build unix

package testbed

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// Terminal is a person at a real pty, who has run one command.
type Terminal struct {
	w      *World
	pty    *os.File
	status string // the file that gets the exit code

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      []byte
}

// orphan runs its arguments on a terminal once its own parent has gone. A person has no
// agent among their ancestors, and whoever runs these tests may be one.
const orphan = `(
	while kill -0 $$ 2>/dev/null; do sleep 0.005; done
	exec "$0" "$@"
) <&3 >&3 2>&3 3<&- &`

// Terminal starts a program of the World's at 80x24.
func (w *World) Terminal(program string, args ...string) *Terminal {
	w.TB.Helper()
	primary, secondary, err := pty.Open()
	Must(w.TB, err)
	t := &Terminal{w: w, pty: primary, status: w.Path("status-" + rand.Text()), emulator: vt.NewEmulator(80, 24)}
	t.Resize(80, 24)
	cmd := w.Command("sh", append([]string{"-c", orphan, Build(w.TB, "internal/testbed/login", ""), t.status, program}, args...)...)
	cmd.ExtraFiles = []*os.File{secondary}
	Must(w.TB, cmd.Run())
	go func() { _, _ = io.Copy(primary, t.emulator) }()
	go func() { _, _ = io.Copy(t, primary) }()
	Eventually(w.TB, "the login", func() bool { return w.Read(t.status+".pid") != "" })
	Must(w.TB, secondary.Close())
	w.TB.Cleanup(func() {
		if w.Read(t.status) == "" {
			_ = syscall.Kill(-w.Number(w.Read(t.status+".pid")), syscall.SIGKILL)
		}
		_ = primary.Close()
	})
	return t
}

// Person runs spawn on a terminal to its end.
func (w *World) Person(args ...string) Result {
	w.TB.Helper()
	return w.Terminal("spawn", args...).Wait()
}

// Approve approves a cell as a person would.
func (w *World) Approve(cell string) {
	w.TB.Helper()
	t := w.Terminal("spawn", "approve", cell)
	t.Expect("[y/N]")
	t.Type("y\r")
	t.Wait().OK("approved")
}

func (t *Terminal) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.raw = append(t.raw, data...)
	return t.emulator.Write(data)
}

// Screen is what the terminal shows.
func (t *Terminal) Screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emulator.String()
}

// Raw is every byte that it has been sent.
func (t *Terminal) Raw() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.raw)
}

// Expect waits until the screen shows all the parts.
func (t *Terminal) Expect(parts ...string) {
	t.w.TB.Helper()
	missing := true
	defer func() {
		if missing {
			t.w.TB.Log(t.Screen())
		}
	}()
	Eventually(t.w.TB, fmt.Sprintf("the screen to show %q", parts), func() bool {
		screen := t.Screen()
		missing = slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(screen, part) })
		return !missing
	})
}

// Type presses keys.
func (t *Terminal) Type(keys string) {
	t.w.TB.Helper()
	_, err := t.pty.WriteString(keys)
	Must(t.w.TB, err)
}

// Detach presses Ctrl-b and d in a client of the host's tmux, which would otherwise take keys this quick for a paste.
func (t *Terminal) Detach(host *World) {
	t.w.TB.Helper()
	host.Tmux("set-option", "-g", "assume-paste-time", "0")
	t.Type("\x02d")
}

// Resize changes the size of the window.
func (t *Terminal) Resize(columns, rows int) {
	t.w.TB.Helper()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emulator.Resize(columns, rows)
	Must(t.w.TB, pty.Setsize(t.pty, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}))
}

// Wait returns the command's exit code, and as Stdout all that it printed.
func (t *Terminal) Wait() Result {
	t.w.TB.Helper()
	code := t.w.Number(t.w.Await(t.status))
	Eventually(t.w.TB, "the last output", func() bool { return strings.Contains(t.Raw(), logout) })
	output, _, _ := strings.Cut(t.Raw(), logout)
	return Result{tb: t.w.TB, command: "on a terminal", Code: code, Stdout: strings.ReplaceAll(output, "\r\n", "\n")}
}

// logout is what the login program prints last.
const logout = "\x1b]0;logout\a"
