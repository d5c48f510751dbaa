//go:build unix

package acceptance

import (
	"net"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

func TestStopAsksFirstThenKillsTheAgentAndItsChildren(t *testing.T) {
	w := world(t)
	w.Write("stubborn", "#!/bin/sh\ntrap '' HUP TERM\necho $$ >$1\nwhile :; do sleep 1; done\n")
	script := "trap 'echo >asked' TERM; trap '' HUP; ./stubborn child & (./stubborn orphan &); "
	children := []string{"child", "orphan"}
	if runtime.GOOS == "linux" {
		w.Provide("setsid")
		script, children = script+"setsid -f ./stubborn daemon; ", append(children, "daemon")
	}
	pids := []int{w.Launch("lab", "-p", "shell", "--", "sh", "-c", script+"while :; do sleep 0.1; done").PID}
	for _, child := range children {
		pids = append(pids, w.Number(w.Await(child)))
	}
	w.Spawn("rm", "lab").Exits(1, "spawn stop lab")
	w.Spawn("stop", "lab").OK("lab is stopped")
	w.Await("asked")
	testbed.Equal(t, "survivors", slices.ContainsFunc(pids, testbed.Alive), false)
	w.Spawn("stop", "lab").Exits(4, "not running")
	w.Spawn("rm", "lab").OK()
	w.Spawn("rm", "lab").Exits(4)
}

func TestStoppingAParentSparesTheAgentThatItStarted(t *testing.T) {
	w := world(t)
	w.Launch("parent", "-p", "standin")
	w.Spawn("send", "parent", "run spawn -n child -p standin").OK()
	w.AwaitState("child", membrane.Idle)
	w.Spawn("stop", "parent").OK()
	testbed.Equal(t, "the child", w.Status("child").State, membrane.Idle)
	w.Spawn("stop", "--all").OK("child is stopped")
	some := w.Spawn("rm", "child", "nobody", "--json").Exits(4, "no agent is named nobody")
	testbed.Equal(t, "what worked", testbed.Decode[struct{ Done []agent.Status }](some).Done[0].Name, "child")
}

func TestAnAgentCanRestartItself(t *testing.T) {
	w := world(t)
	before := w.Launch("lab", "-p", "standin").PID
	w.Spawn("send", "lab", "run spawn restart lab")
	testbed.Eventually(t, "the new run", func() bool { s := w.Status("lab"); return s.PID != before && s.State == membrane.Idle })
}

func TestRestartRereadsTheCellKeepsFlagsAndRefusesBeforeStopping(t *testing.T) {
	w := world(t)
	w.Launch("lab", "--cell", w.Write("lab.yaml", "provider: standin\nargs: [--one]\n"), "--model", "flag")
	w.Write("lab.yaml", "provider: standin\nargs: [--two]\n")
	w.Spawn("restart", "lab", "--mode", "ask").OK()
	pid := w.Status("lab").PID
	testbed.Contains(t, w.Report(pid).Line(), "--resume", "--model flag --ask --two")
	w.Write("lab.yaml", "provider: [")
	w.Spawn("restart", "lab").Exits(2, "lab.yaml:1")
	testbed.Equal(t, "untouched", testbed.Alive(pid), true)
}

func TestRestoreRelaunchesOnlyWhatWasRunning(t *testing.T) {
	for name, crash := range map[string]func(*testbed.World){
		"SIGKILL":     (*testbed.World).KillServer,
		"kill-server": func(w *testbed.World) { w.Tmux("kill-server") },
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t)
			id := w.Launch("running", "-p", "standin").Conversation
			deaf := w.Launch("deaf", "-p", "shell", "--", "sh", "-c", "trap '' HUP; while :; do sleep 0.1; done").PID
			w.Launch("stopped", "-p", "standin")
			w.Launch("exited", "-p", "standin")
			w.Spawn("stop", "stopped").OK()
			w.Tmux("send-keys", "-t", "=exited:", "exit 0", "Enter")
			testbed.Eventually(t, "its pane to close", func() bool { return len(w.Sessions()) == 2 })
			crash(w)

			w.Spawn("restore").OK("running is idle")
			testbed.Equal(t, "sessions", w.Sessions(), []string{"deaf", "running"})
			testbed.Contains(t, w.Report(w.Status("running").PID).Line(), "--resume "+id)
			testbed.Equal(t, "the run that ignored the hang-up", testbed.Alive(deaf), false)
			w.Spawn("restore").OK("nothing to restore")
		})
	}
}

func serviceRun(w *testbed.World, name string) (service *exec.Cmd, log *strings.Builder) {
	service, log = w.Command("spawn", "service", "run", name), new(strings.Builder)
	service.Stderr = log
	testbed.Must(w.TB, service.Start())
	return service, log
}

func exitCode(cmd *exec.Cmd) int {
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

func TestServiceRunFollowsItsAgentWithNoSystemd(t *testing.T) {
	w := world(t)
	w.Spawn("service", "run", "lab").Exits(4)
	w.Write(w.Config("cells", "lab.yaml"), "provider: standin\n")
	service, log := serviceRun(w, "lab")
	w.AwaitState("lab", membrane.Idle)
	w.Spawn("restart", "lab").OK()
	w.Spawn("send", "lab", "exit 2")
	testbed.Equal(t, "the agent's status", exitCode(service), 2)
	testbed.Contains(t, log.String(), "standin leaves with 2")

	service, _ = serviceRun(w, "lab")
	pid := w.AwaitState("lab", membrane.Idle).PID
	testbed.Must(t, service.Process.Signal(syscall.SIGTERM))
	testbed.Equal(t, "status after SIGTERM", exitCode(service), 0)
	testbed.Equal(t, "the agent lives", testbed.Alive(pid), false)
}

func TestServiceRunAdoptsAndReportsToItsSupervisor(t *testing.T) {
	w := world(t)
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: w.Path("notify")})
	testbed.Must(t, err)
	defer socket.Close()
	hear := func(want string) {
		t.Helper()
		for said := make([]byte, 1024); !strings.Contains(string(said), want); {
			testbed.Must(t, socket.SetReadDeadline(time.Now().Add(testbed.Patience)))
			_, err := socket.Read(said)
			testbed.Must(t, err)
		}
	}
	w.Launch("lab", "-p", "standin")
	service, _ := serviceRun(w.With("NOTIFY_SOCKET="+w.Path("notify")), "lab")
	hear("READY=1")
	w.Spawn("send", "lab", "ask Trust this folder?").OK()
	hear("STATUS=blocked: Trust this folder?")
	w.Spawn("stop", "lab").OK()
	testbed.Equal(t, "status after a stop", exitCode(service), 0)
	testbed.Equal(t, "agents started", started(w), 1)
}
