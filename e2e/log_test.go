//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/testbed"
)

func finished(name, detail string, ago time.Duration) journal.Event {
	turn := &fate.Turn{ID: 1, Outcome: fate.Done, Usage: &fate.Usage{Output: 7}}
	return journal.Event{Time: time.Now().Add(-ago), Name: name, Provider: "claude", Kind: "done", Detail: detail, Turn: turn}
}

func TestLogAndUsageCoverEveryHost(t *testing.T) {
	n := newNetwork(t)
	far, _ := n.host("far")
	testbed.Must(t, n.listen("down").Close())
	n.Write(n.Config("config.yaml"), "hosts: [down, far]\n")
	liar := finished("b", "third\x1b]0;x\a", time.Minute)
	liar.Host = "elsewhere"
	far.Record(finished("b", "first", 3*time.Hour), liar)
	n.Record(finished("a", "second", 2*time.Hour))

	var order []string
	for _, e := range n.Log("--all-hosts", "--timeout", "30s") {
		order = append(order, fmt.Sprintf("%s@%s %.5s", e.Name, e.Host, e.Detail))
	}
	testbed.Equal(t, "events", order, []string{"b@far first", "a@ secon", "b@far third"})
	text := n.Spawn("log", "b", "--all-hosts", "--since", "1h").OK("b@far", "third", "down is left out", "Connection refused").Stdout
	testbed.Omits(t, text, "\x1b", "first")
	testbed.Equal(t, "accounts", n.Spawn("usage", "--all-hosts", "--json").OK("down is left out").Stdout,
		`[{"name":"a","provider":"claude","host":"","turns":1,"usage":{"input":0,"cached":0,"output":7}},`+
			`{"name":"b","provider":"claude","host":"far","turns":2,"usage":{"input":0,"cached":0,"output":14}}]`+"\n")
	for _, verb := range []string{"log", "usage"} {
		n.Spawn(verb, "a", "--host", "far").Exits(4)
		n.Spawn(verb, "--host", "down").Exits(1, "Connection refused")
	}
}

func TestFollowingAHostMissesNothingWhileItIsAway(t *testing.T) {
	n := newNetwork(t)
	far, _ := n.host("far")
	n.Write(n.Config("config.yaml"), "hosts: [far]\n")
	n.Record(finished("a", "opening", 0))
	await := n.Stream("log", "--all-hosts", "--follow", "--since", "1h", "--timeout", "30s")
	await("opening")
	far.Record(finished("b", "noticed late", 2*time.Hour))
	await("noticed late")

	testbed.Must(t, os.Rename(far.Path("bin", "spawn"), far.Path("spawn")))
	far.Write(far.Path("bin", "spawn"), "#!/bin/sh\nexit 255\n")
	testbed.Eventually(t, "the host to drop out", func() bool {
		far.Record(finished("b", "ends the request that is waiting", 0))
		return strings.Contains(await(), "far is left out")
	})
	far.Record(finished("b", "meanwhile", 0))
	n.Record(finished("a", "nearby", 0))
	await("nearby")
	testbed.Must(t, os.Rename(far.Path("spawn"), far.Path("bin", "spawn")))
	output := await("far is back", "meanwhile")
	for _, once := range []string{"opening", "noticed late", "meanwhile", "left out"} {
		testbed.Equal(t, "times that it printed "+once, strings.Count(output, once), 1)
	}
}
