//go:build e2e && linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

func TestStopSparesAnSSHMasterThatTheAgentStarted(t *testing.T) {
	for name, options := range map[string]string{
		"persistent":  "-o ControlMaster=auto -o ControlPersist=60 far true",
		"background":  "-fNM far",
		"with a jump": "-o ControlMaster=auto -o ControlPersist=60 -o ProxyCommand='ssh -W %h:%p far' far true",
	} {
		t.Run(name, func(t *testing.T) {
			n := newNetwork(t)
			n.host("far")
			n.Provide("setsid")
			socket := n.Path("master")
			t.Cleanup(func() { n.Run("ssh", "-S", socket, "-O", "exit", "far") })
			n.Launch("lab", "-p", "shell", "--", "sh", "-c", "setsid -w ssh -T -S "+socket+" "+options+" </dev/null; echo $? >connected; sleep 600")
			testbed.Equal(t, "ssh's exit code", n.Await("connected"), "0\n")
			n.Spawn("stop", "lab").OK("stopped")
			n.Run("ssh", "-T", "-S", socket, "-o", "ProxyCommand=false", "far", "echo", "through the master").OK("through the master")
		})
	}
}

func TestSpawnIsFoundOffThePathThatSSHGives(t *testing.T) {
	n := newNetwork(t)
	far, _ := n.host("far")
	local := far.In(filepath.Join(far.Home, ".local", "bin")).Dir
	testbed.Must(t, os.Rename(far.Path("bin", "spawn"), filepath.Join(local, "spawn")))
	forget := func() { testbed.Must(t, os.RemoveAll(filepath.Join(n.State(), "searched-hosts"))) }

	input := strings.Repeat("a line of input\n", 400_000)
	output := n.Feeding(input).Spawn("--host", "far", "-p", "shell", "--", "cat").OK().Stdout
	testbed.Equal(t, "the filter got all its input", output == input, true)
	forget()
	n.Terminal("sh", "-c", "spawn --host far -d -n lab -p standin --json >out").Wait().OK()
	testbed.Omits(t, n.Read("out"), "not found")
	forget()
	terminal := n.Terminal("spawn", "attach", "lab", "--host", "far")
	terminal.Expect("[lab]", "ready>")
	terminal.Detach(far)
	terminal.Wait().OK()
	forget()
	n.Spawn("stop", "lab", "--host", "far").OK("stopped")
}
