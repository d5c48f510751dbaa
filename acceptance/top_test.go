//go:build unix

package acceptance

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

func TestTopWithNoAgents(t *testing.T) {
	w := world(t)
	w.Spawn("top").Exits(2, "needs a terminal")
	terminal := w.Terminal("spawn", "top")
	terminal.Expect("No agents yet", "q quit")
	terminal.Type("jkyasrx\r\t")
	terminal.Resize(10, 2)
	terminal.Type("q")
	terminal.Wait().OK()
}

func TestTopDrivesAnAgent(t *testing.T) {
	w := world(t)
	w.Launch("alpha", "-p", "standin")
	pid := w.Launch("beta", "-p", "standin").PID
	terminal := w.Terminal("spawn", "top")
	terminal.Expect("2 idle", "> alpha", "ready>")
	terminal.Type("jsask Delete it?\r")
	terminal.Expect("1 blocked", "[dialog] Delete it?")
	testbed.Contains(t, strings.Split(terminal.Screen(), "\n")[2], "> beta", "BLOCKED")
	testbed.Contains(t, terminal.Raw(), "\a\x1b]9;spawn: beta is blocked: Delete it?")
	terminal.Type("y")
	terminal.Expect("answered yes to beta")
	testbed.Equal(t, "keys", w.Answers(pid), "y")

	terminal.Type("swork 4s\r")
	testbed.Eventually(t, "the notice that it has finished", func() bool { return strings.Contains(terminal.Raw(), "]9;spawn: beta is idle") })
	terminal.Type("a")
	terminal.Expect("[beta]")
	terminal.Detach(w)
	terminal.Expect("spawn top")
	terminal.Type("r\r")
	terminal.Expect("beta is idle")
	testbed.Equal(t, "the old run lives", testbed.Alive(pid), false)
	terminal.Type("x\r")
	terminal.Expect("1 stopped")
	testbed.Equal(t, "the other", w.Status("alpha").State, membrane.Idle)
}

func TestTopWithTwoHundredAgentsAResizeAndNoColour(t *testing.T) {
	w := world(t)
	for batch := range 20 {
		for _, r := range together(w, 10, func(i int) []string {
			return []string{"--no-wait", "-p", "standin", "-n", fmt.Sprintf("a%02d%d", batch, i)}
		}) {
			r.OK()
		}
	}
	w.Spawn("send", "a150", "ask Proceed?").OK()
	terminal := w.With("NO_COLOR=1").Terminal("spawn", "top")
	terminal.Expect("199 idle", "> a150", "(1 of 200)", "q quit")
	testbed.Omits(t, terminal.Screen(), "a015")
	terminal.Resize(130, 50)
	terminal.Expect("a015", "q quit")
	terminal.Type("G")
	terminal.Expect("> a199", "(200 of 200)")
	if colour := regexp.MustCompile(`\x1b\[[0-9;]*\b(3[0-8]|4[0-8]|9[0-7])\b[0-9;]*m`).FindString(terminal.Raw()); colour != "" {
		t.Errorf("colour despite NO_COLOR: %q", colour)
	}
}
