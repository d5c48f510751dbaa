package state

import (
	"testing"
	"time"

	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

func TestAnEndThatMayNotBeWrittenIsStillShown(t *testing.T) {
	for name, c := range map[string]struct {
		given given
		code  *int
	}{
		"tmux still has the exit code":  {given{serverSilent, processGone}, nil},
		"tmux still has the output":     {given{serverSilent, processGone, leftStatus(3)}, new(3)},
		"a blind caller writes nothing": {given{blind, leftStatus(3)}, new(3)},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, "decision", c.given.decide(t), Decision{State: membrane.Exited, ExitCode: c.code, Record: c.given.scene().record})
		})
	}
}

func TestALiveProcessHasNotEndedWhateverBecameOfItsPane(t *testing.T) {
	for name, changes := range map[string]given{"pane closed": {paneClosed}, "server gone": {serverGone}} {
		t.Run(name, func(t *testing.T) {
			d := changes.decide(t)
			expect(t, "state", d.State, membrane.Unknown)
			expect(t, "orphaned", d.Orphaned, true)
			expect(t, "record", d.Record, changes.scene().record)
		})
	}
}

func TestAStopThatWasNeverFinishedIsForgotten(t *testing.T) {
	d := given{stopAsked(stopWindow), restarting}.decide(t)
	expect(t, "run", d.Record.Run, healthyScene().record.Run)
	expect(t, "release the pane", d.ReleasePane, true)
}

func TestSettingTheClockDoesNotChangeAnAgentsAge(t *testing.T) {
	for _, shift := range []time.Duration{-time.Hour, time.Hour} {
		for processAge, want := range map[time.Duration]membrane.State{time.Millisecond: membrane.Starting, time.Second: membrane.Unknown} {
			aged := func(s *scene) { s.Process.Age = processAge }
			expect(t, "state", given{noRules, reads(membrane.Unknown, ""), launched(shift), aged}.decide(t).State, want)
		}
	}
}

func TestWhatRestoreBringsBack(t *testing.T) {
	lost := onRecord(record.End{State: membrane.Lost})
	failedAfter := func(prior *record.Record) func(*scene) {
		return func(s *scene) { s.record.FailedAtStart, s.record.Prior = true, prior }
	}
	for name, c := range map[string]struct {
		given given
		want  Verdict
	}{
		"running":                             {given{}, Leave},
		"crash of its server":                 {given{processGone, serverGone}, Restore},
		"it outlives its server":              {given{serverGone}, Restore},
		"it outlives its closed session":      {given{serverGone, sessionClosed}, Leave},
		"its session was closed":              {given{processGone, serverGone, sessionClosed}, Leave},
		"terminated, and then its server":     {given{onRecord(exitedWith(143)), serverGone}, Restore},
		"killed, and then its server":         {given{onRecord(exitedWith(137)), serverGone}, Restore},
		"killed on a server that goes on":     {given{paneDied(137)}, Mention},
		"killed long before its server went":  {given{onRecord(causedBy(record.Unclear, exitedWith(137))), serverGone}, Mention},
		"Ctrl-C on a server that goes on":     {given{paneDied(130)}, Leave},
		"an exit on a server that goes on":    {given{paneDied(0)}, Leave},
		"an exit as its server went":          {given{onRecord(exitedWith(0)), serverGone}, Mention},
		"an exit long before its server went": {given{onRecord(causedBy("", exitedWith(0))), serverGone}, Leave},
		"a kill that the first release noted": {given{onRecord(causedBy("", exitedWith(137))), serverGone}, Leave},
		"under a shell, with its server gone": {given{inUsersPane, processGone, serverGone}, Mention},
		"stopped":                             {given{stopAsked(0), processGone, serverGone}, Leave},
		"a restart that got no further":       {given{stopAsked(0), restarting, processGone}, Restore},
		"a restart whose new run failed":      {given{paneDied(7), failedAfter(&record.Record{End: &record.End{State: membrane.Stopped, Cause: record.Restart}})}, Restore},
		"a failed launch of a stopped agent":  {given{paneDied(7), failedAfter(&record.Record{End: &record.End{State: membrane.Stopped}})}, Leave},
		"a first launch that failed":          {given{paneDied(139), serverGone, failedAfter(nil)}, Leave},
		"lost, for a caller that cannot see":  {given{lost, blind}, Leave},
	} {
		t.Run(name, func(t *testing.T) {
			d := c.given.decide(t)
			look := Look{Record: &d.Record, Observation: c.given.scene().Observation, decision: d}
			expect(t, "verdict", look.Verdict(), c.want)
		})
	}
}
