//go:build e2e && linux

package e2e

import (
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

func TestDoctorSavesAFarAgentsScreenHere(t *testing.T) {
	n := newNetwork(t)
	far, _ := n.host("far")
	far.Launch("lab", "-p", "standin")
	n.Spawn("doctor", "--agent", "lab", "--host", "far").OK("rule 3 gives idle", "lab-1.screen")
	testbed.Contains(t, n.Read("lab-1.screen"), "state: idle", "ready>")
	n.Spawn("doctor", "--agent", "nobody", "--host", "far").Exits(4)
}
