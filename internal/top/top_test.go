package top

import (
	"slices"
	"testing"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fleet"
	"github.com/spawn/spawn/membrane"
)

func TestEachBadTurnAlertsOnce(t *testing.T) {
	var tracker fleet.Tracker
	for i, step := range []struct {
		state   membrane.State
		id      int
		outcome fate.Outcome
		alert   string
	}{
		{membrane.Idle, 1, fate.Failed, ""}, // from before the dashboard opened
		{membrane.Idle, 2, fate.Failed, "idle; turn 2 failed"},
		{membrane.Idle, 2, fate.Failed, ""},
		{membrane.Working, 3, fate.Running, ""},
		{membrane.Idle, 3, fate.Limited, "idle; turn 3 hit a usage limit"},
		{membrane.Idle, 4, fate.Done, ""},
		{membrane.Blocked, 5, fate.Running, "blocked"},
		{membrane.Blocked, 5, fate.Done, ""},
		{membrane.Stopped, 6, fate.Interrupted, ""},
	} {
		status := agent.Status{Name: "a", State: step.state, Turn: &fate.Turn{ID: step.id, Outcome: step.outcome}}
		changes := tracker.Take(fleet.Report{Agents: []agent.Listed{{Status: status}}})
		var got string
		if at := slices.IndexFunc(changes, alerts); at >= 0 {
			got = changes[at].Summary()
		}
		if got != step.alert {
			t.Errorf("step %d: got %q, want %q", i, got, step.alert)
		}
	}
}
