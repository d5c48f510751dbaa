//go:build e2e && linux

package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

// The server is the user's, so that the unit's cgroup does not hold the agent, and only its session does.
func TestAUnitWithItsOwnSessionStillStopsARestartedAgent(t *testing.T) {
	managed(t, func(w *testbed.World) {
		w.Tmux("new-session", "-d", "-s", "mine")
		w.Write(w.Config("cells", "lab-box.yaml"), "role: lab\nprovider: standin\n")
		w.Write(filepath.Join(w.Home, ".config/systemd/user/cell@.service"), fmt.Sprintf(`[Service]
Type=oneshot
RemainAfterExit=yes
Environment=TMUX_TMPDIR=%s PATH=%s
ExecStart=%s new-session -d -s %%i %s %%i
ExecStop=%[3]s kill-session -t =%%i
`, w.Root, w.Env["PATH"], w.Path("bin", "tmux"), w.Path("bin", "spawn")))
		ctl(w, "start", "cell@lab-box").OK()
		first := w.AwaitState("lab", membrane.Idle).PID
		panes := func() string { return w.Tmux("list-panes", "-a", "-F", "#{session_name} #{pane_id}") }
		before := panes()

		w.Spawn("restart", "lab").OK("idle")
		second := w.Status("lab").PID
		testbed.Equal(t, "panes", panes(), before)
		testbed.Equal(t, "the two runs are alive", []bool{testbed.Alive(first), testbed.Alive(second)}, []bool{false, true})

		ctl(w, "stop", "cell@lab-box").OK()
		testbed.Eventually(t, "the agent to go", func() bool { return !testbed.Alive(second) })
		testbed.Eventually(t, "its end to show", func() bool { return w.Status("lab").State.Over() })
		w.Spawn("restore").OK("nothing to restore")
		testbed.Equal(t, "sessions", w.Sessions(), []string{"mine"})
	})
}
