//go:build e2e && linux

package e2e

import (
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

func TestAHostOnAnotherProtocolIsRefused(t *testing.T) {
	t.Parallel()
	t.Run("current client, released host", func(t *testing.T) {
		n := newNetwork(t)
		far, _ := n.host("far")
		far.InstallSpawn(testbed.Released(t))
		expectProtocolRefusal(n, far)
	})
	t.Run("released client, current host", func(t *testing.T) {
		n := newNetwork(t)
		far, _ := n.host("far")
		n.InstallSpawn(testbed.Released(t))
		expectProtocolRefusal(n, far)
	})
}

func expectProtocolRefusal(n *network, far *testbed.World) {
	n.TB.Helper()
	const refusal = "another version of the protocol"
	far.Launch("lab", "-p", "claude") // the stand-in's manifest has keys that the release lacks
	n.Spawn("ls", "--host", "far", "--timeout", "30s").Exits(1, refusal)
	n.Spawn("read", "lab", "--host", "far").Exits(1, refusal)
	n.Spawn("-d", "-n", "second", "-p", "claude", "--host", "far").Exits(1, refusal)
	testbed.Equal(n.TB, "sessions on the host", far.Sessions(), []string{"lab"})
}
