package table

import (
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fleet"
	"github.com/spawn/spawn/membrane"
)

func TestTurnsAndQueuesAreReadableAtEightyColumns(t *testing.T) {
	row := func(name string, state membrane.State, queued int, turn fate.Turn) fleet.Row {
		status := agent.Status{Name: name, Provider: "claude", State: state, Dir: "/src/a/long/way/down", Mode: membrane.NoAsk, Queued: queued, Turn: &turn}
		return fleet.Row{Listed: agent.Listed{Status: status, Age: 9 * time.Hour, InState: 3 * time.Minute, Held: turn.Outcome.Bad()}}
	}
	resets := time.Date(2001, 2, 3, 17, 0, 0, 0, time.Local)
	rows := []fleet.Row{
		row("docs", membrane.Working, 4, fate.Turn{ID: 2, Outcome: fate.Running}),
		row("fix", membrane.Idle, 0, fate.Turn{ID: 3, Outcome: fate.Failed, Error: "no such\x1b[2J model"}),
		row("review", membrane.Idle, 2, fate.Turn{ID: 7, Outcome: fate.Limited, ResetsAt: &resets}),
	}
	want := `NAME    STATE    FOR  MODE    DETAIL
docs    working  3m   no-ask  4 queued
fix     idle     3m   no-ask  turn 3 failed: no such model
review  idle     3m   no-ask  2 queued, held; turn 7 limited until Feb 3 17:00`
	if got := strings.Join(Layout{Width: 78}.Agents(rows), "\n"); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := (Layout{Width: 80}).Agents(rows[:1])[0]; !strings.Contains(got, "PROVIDER") || !strings.Contains(got, "AGE  FOLDER") {
		t.Errorf("with room for every column, got %s", got)
	}
}
