package state

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

var (
	testNow = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	earlier = testNow.Add(-10 * time.Minute)
)

// scene is the input to Decide. Each case makes a few changes to healthyScene.
type scene struct {
	Observation
	record record.Record
}

type given []func(*scene)

// healthyScene is an agent that has been ready for long, and is idle in a pane of its own.
func healthyScene() scene {
	return scene{
		record: record.Record{
			Name:         "lab",
			Conversation: record.Conversation{ID: "first"},
			Run:          record.Run{Mark: "M", Way: membrane.InTmux, Pane: &tmuxlaunch.Pane{ID: "%1"}, Started: testNow.Add(-time.Hour), Ready: true},
		},
		Observation: Observation{
			Process: ProcessEvidence{Alive: true},
			Tmux:    TmuxEvidence{ServerAlive: true, View: tmuxlaunch.View{Found: true}},
			CLI: CLIEvidence{
				Traits:  Traits{Loaded: true, HasRules: true, Reads: true, TakesID: true},
				Screen:  engine.Screen{Text: "ready>"},
				Reading: engine.Reading{State: membrane.Idle},
				Passage: &transcript.Passage{},
			},
		},
	}
}

func (changes given) scene() scene {
	s := healthyScene()
	for _, change := range changes {
		change(&s)
	}
	return s
}

// decide also checks that the record which it was given is left alone, since a commit compares the two.
func (changes given) decide(t *testing.T) Decision {
	t.Helper()
	s := changes.scene()
	d := Decide(s.record, s.Observation, testNow)
	expect(t, "the record that was passed in", s.record, changes.scene().record)
	return d
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		gotJSON, _ := json.Marshal(got) // which follows pointers
		wantJSON, _ := json.Marshal(want)
		t.Errorf("%s:\n got %s\nwant %s", what, gotJSON, wantJSON)
	}
}

func processGone(s *scene)   { s.Process.Alive = false }
func suspended(s *scene)     { s.Process.Suspended = true }
func rebooted(s *scene)      { s.Process = ProcessEvidence{Rebooted: true} }
func paneClosed(s *scene)    { s.Tmux.View = tmuxlaunch.View{} }
func serverGone(s *scene)    { s.Tmux = TmuxEvidence{Problem: "no server"} }
func serverSilent(s *scene)  { s.Tmux = TmuxEvidence{ServerAlive: true, Problem: "no answer"} }
func inUsersPane(s *scene)   { s.record.Run.Way = membrane.InPlace }
func notLoaded(s *scene)     { s.CLI = CLIEvidence{Problem: "bad plugin"} }
func badSignal(s *scene)     { s.CLI.Problem = "bad signal" }
func noRules(s *scene)       { s.CLI.Traits.HasRules = false }
func noTranscripts(s *scene) { s.CLI.Traits.Reads = false }
func picksOwnID(s *scene)    { s.CLI.Traits.TakesID = false }
func blankScreen(s *scene)   { s.CLI.Screen = engine.Screen{} }
func firstPrompt(s *scene) {
	s.record.Ledger.BeginRun(ledger.Launch{Prompt: "go"}, s.record.Run.Started)
	s.record.Ledger.News = ledger.News{}
}

func firstTurnOver(s *scene) {
	s.CLI.Passage = &transcript.Passage{Events: []transcript.Event{
		{Event: membrane.Event{Kind: membrane.Prompted, Text: "go"}}, {Event: membrane.Event{Kind: membrane.Finished}},
	}}
}
func promptWritten(s *scene) { s.CLI.HasPrompt = true }
func isShell(s *scene)       { s.record.Shell = true }

func sessionClosed(s *scene) { s.Process.SessionClosed = true }
func restarting(s *scene)    { s.record.Run.Restarting = true }

func blind(s *scene) { s.Observation = Observation{Process: ProcessEvidence{Blind: "a sandbox"}} }

func inAdoptedPane(s *scene) {
	inUsersPane(s)
	s.record.Run.Pane.Mark = s.record.Run.Mark
}

func causedBy(cause record.Cause, end record.End) record.End {
	end.Cause = cause
	return end
}

func outsideTmux(s *scene) {
	inUsersPane(s)
	serverGone(s)
	s.record.Run.Pane = nil
}

func paneDied(code int) func(*scene) {
	return func(s *scene) {
		processGone(s)
		s.Tmux.View.Dead, s.Tmux.View.ExitCode = true, &code
	}
}

func leftStatus(code int) func(*scene) {
	return func(s *scene) { s.Process.LeftStatus = &code }
}

func stopAsked(ago time.Duration) func(*scene) {
	return func(s *scene) { s.record.Run.StopAsked = testNow.Add(-ago) }
}

func onRecord(end record.End) func(*scene) {
	return func(s *scene) { s.record.End = new(end) }
}

func reads(state membrane.State, detail string) func(*scene) {
	return func(s *scene) { s.CLI.Reading = engine.Reading{State: state, Detail: detail} }
}

func launched(ago time.Duration) func(*scene) {
	return func(s *scene) { s.record.Run.Started, s.record.Run.Ready = testNow.Add(-ago), false }
}

func firstIdle(ago time.Duration) func(*scene) {
	return func(s *scene) { s.record.Ledger.IdleSince = testNow.Add(-ago) }
}

func signals(conversation string) func(*scene) {
	return func(s *scene) { s.CLI.Signal.Conversation = conversation }
}

func located(path string) func(*scene) {
	return func(s *scene) { s.CLI.Transcript = path }
}

func inConversation(c record.Conversation) func(*scene) {
	return func(s *scene) { s.record.Conversation = c }
}

func exitedWith(code int) record.End {
	return record.End{State: membrane.Exited, ExitCode: &code, Cause: record.Unsettled, At: testNow}
}

func longAgo(end record.End) record.End {
	end.At = earlier
	return end
}

func TestHowARunEnds(t *testing.T) {
	var (
		exited     = record.End{State: membrane.Exited, Cause: record.Unsettled, At: testNow}
		unseen     = record.End{State: membrane.Lost, Detail: "it ended unseen, before or when its terminal went down", Cause: record.Unclear, At: testNow}
		forRestart = record.End{State: membrane.Stopped, Detail: "a restart has not started it again", Cause: record.Restart, At: testNow}
		closed     = record.End{State: membrane.Exited, Detail: "its tmux pane was closed", At: testNow}
		lost       = record.End{State: membrane.Lost, Detail: "its tmux server or its machine went down", At: testNow}
		stopped    = record.End{State: membrane.Stopped, At: testNow}
	)
	type cleanUp struct{ KeepOutput, ClosePane bool }
	nothing, keep, closePane, keepAndClose := cleanUp{}, cleanUp{true, false}, cleanUp{false, true}, cleanUp{true, true}

	for name, c := range map[string]struct {
		given   given
		end     record.End
		cleanUp cleanUp
	}{
		"clean exit":                             {given{paneDied(0)}, exitedWith(0), keepAndClose},
		"failure":                                {given{paneDied(3)}, exitedWith(3), keepAndClose},
		"exit before tmux has the code":          {given{processGone}, exited, keepAndClose},
		"exit with no provider":                  {given{paneDied(3), notLoaded}, exitedWith(3), keepAndClose},
		"left status beats the pane's":           {given{paneDied(1), leftStatus(3)}, exitedWith(3), keepAndClose},
		"left status beats a lost server":        {given{processGone, serverGone, leftStatus(3)}, exitedWith(3), nothing},
		"left status while its parent runs":      {given{leftStatus(3)}, exitedWith(3), keep},
		"pane closed":                            {given{processGone, paneClosed}, closed, nothing},
		"session closed, and the server with it": {given{processGone, serverGone, sessionClosed}, closed, nothing},
		"exit in a pane that spawn has adopted":  {given{inAdoptedPane, paneDied(3)}, exitedWith(3), keepAndClose},
		"exit in the user's pane":                {given{inUsersPane, processGone}, exited, nothing},
		"exit outside tmux":                      {given{outsideTmux, processGone}, causedBy("", exited), nothing},

		"server gone":                   {given{processGone, serverGone}, lost, nothing},
		"an adopted pane's server gone": {given{inAdoptedPane, processGone, serverGone}, lost, nothing},
		"the user's server gone":        {given{inUsersPane, processGone, serverGone}, unseen, nothing},
		"reboot outside tmux":           {given{outsideTmux, rebooted}, unseen, nothing},

		"stop":                              {given{stopAsked(time.Second), paneDied(143)}, stopped, closePane},
		"stop beats a left status":          {given{stopAsked(time.Second), processGone, leftStatus(143)}, stopped, closePane},
		"stop that took the server along":   {given{stopAsked(time.Second), processGone, serverGone}, stopped, nothing},
		"stop in the user's pane":           {given{stopAsked(time.Second), inUsersPane, processGone}, stopped, nothing},
		"stop just inside its window":       {given{stopAsked(stopWindow - 1), paneDied(1)}, stopped, closePane},
		"crash after the stop's window":     {given{stopAsked(stopWindow), processGone, serverGone}, lost, nothing},
		"a stop that was killed, seen late": {given{stopAsked(time.Hour), paneDied(143)}, stopped, closePane},
		"a restart keeps its pane":          {given{stopAsked(time.Second), restarting, paneDied(143)}, forRestart, nothing},
		"stop, and the clock set back":      {given{stopAsked(-time.Second), paneDied(1)}, stopped, closePane},
		"stop far in the future":            {given{stopAsked(-time.Hour), processGone, serverGone}, lost, nothing},
		"stop of a lost agent":              {given{onRecord(longAgo(lost)), stopAsked(0), processGone, serverGone}, stopped, nothing},

		"an exit is final":                     {given{onRecord(exitedWith(3))}, exitedWith(3), nothing},
		"an exit that its server has outlived": {given{onRecord(longAgo(exitedWith(3)))}, causedBy("", longAgo(exitedWith(3))), nothing},
		"a kill that its server has outlived":  {given{onRecord(longAgo(exitedWith(137)))}, causedBy(record.Unclear, longAgo(exitedWith(137))), nothing},
		"a kill whose server went too":         {given{onRecord(longAgo(exitedWith(143))), serverGone}, longAgo(exitedWith(143)), nothing},
		"a stop does not undo an exit":         {given{onRecord(exited), stopAsked(0), processGone}, exited, nothing},
		"a stop is final":                      {given{onRecord(longAgo(stopped)), rebooted, serverGone}, longAgo(stopped), nothing},
		"lost, with its server gone":           {given{onRecord(longAgo(lost)), processGone, serverGone}, longAgo(lost), nothing},
		"lost, with its process gone":          {given{onRecord(longAgo(lost)), processGone, serverSilent}, longAgo(lost), nothing},
		"lost, with its pane not found":        {given{onRecord(longAgo(lost)), processGone, paneClosed}, longAgo(lost), nothing},
	} {
		t.Run(name, func(t *testing.T) {
			d := c.given.decide(t)
			expect(t, "end", d.Record.End, &c.end)
			expect(t, "state", d.State, c.end.State)
			expect(t, "detail", d.Detail, c.end.Detail)
			expect(t, "typeable", d.Typeable, false)
			expect(t, "clean-up", cleanUp{d.KeepOutput, d.ClosePane}, c.cleanUp)
		})
	}
}

func TestStateOfARunThatHasNotEnded(t *testing.T) {
	wasLost := onRecord(record.End{State: membrane.Lost, At: earlier})
	for name, c := range map[string]struct {
		given    given
		state    membrane.State
		detail   string
		typeable bool
	}{
		"idle":                                 {given{}, membrane.Idle, "", true},
		"working":                              {given{reads(membrane.Working, "")}, membrane.Working, "", true},
		"blocked, on one line":                 {given{reads(membrane.Blocked, "Go\non?")}, membrane.Blocked, "Go on?", true},
		"unread, with a bad signal":            {given{reads(membrane.Unknown, ""), badSignal}, membrane.Unknown, "bad signal", true},
		"read despite a bad signal":            {given{badSignal}, membrane.Idle, "", true},
		"asked to stop, and still there":       {given{stopAsked(time.Second)}, membrane.Idle, "", true},
		"lost, and found again":                {given{wasLost}, membrane.Idle, "", true},
		"suspended":                            {given{suspended}, membrane.Unknown, "its process is suspended", false},
		"tmux silent":                          {given{serverSilent}, membrane.Unknown, "no answer", false},
		"blind":                                {given{blind}, membrane.Unknown, "a sandbox", false},
		"blind, to one that was asked to stop": {given{blind, stopAsked(time.Second)}, membrane.Unknown, "a sandbox", false},
		"provider not loaded":                  {given{notLoaded}, membrane.Unknown, "bad plugin", true},
		"outside tmux":                         {given{outsideTmux}, membrane.Idle, "", false},
		"outside tmux, with no provider":       {given{outsideTmux, notLoaded}, membrane.Unknown, "bad plugin", false},
		"in the user's pane":                   {given{inUsersPane}, membrane.Idle, "", true},
		"it outlives the user's server":        {given{inUsersPane, serverGone}, membrane.Idle, "", false},
		"the user's tmux does not answer":      {given{inUsersPane, serverSilent}, membrane.Idle, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			want := Decision{State: c.state, Detail: c.detail, Typeable: c.typeable, Record: c.given.scene().record}
			want.Record.End = nil
			got := c.given.decide(t)
			want.Record.Ledger = got.Record.Ledger // which has tests of its own
			expect(t, "decision", got, want)
		})
	}
}

func TestStartingLastsUntilTheAgentIsReady(t *testing.T) {
	young, unread := launched(time.Second), reads(membrane.Unknown, "")
	for name, c := range map[string]struct {
		given given
		state membrane.State
		ready bool
	}{
		"idle with no first prompt":   {given{young}, membrane.Idle, true},
		"working":                     {given{young, firstPrompt, reads(membrane.Working, "")}, membrane.Working, true},
		"a dialog shows at once":      {given{young, reads(membrane.Blocked, "Trust?")}, membrane.Blocked, false},
		"a rule says starting":        {given{launched(time.Hour), reads(membrane.Starting, "")}, membrane.Starting, false},
		"unread screen":               {given{launched(startUp - 1), unread}, membrane.Starting, false},
		"unread screen for too long":  {given{launched(startUp), unread}, membrane.Unknown, false},
		"blank screen":                {given{launched(slowStartUp - 1), unread, blankScreen}, membrane.Starting, false},
		"blank screen for too long":   {given{launched(slowStartUp), unread, blankScreen}, membrane.Unknown, false},
		"no pane is not a blank one":  {given{launched(startUp), unread, blankScreen, outsideTmux}, membrane.Unknown, false},
		"a bad signal shows at once":  {given{young, unread, badSignal}, membrane.Unknown, false},
		"no rules":                    {given{launched(rulelessStartUp - 1), unread, noRules}, membrane.Starting, false},
		"no rules, and it has lasted": {given{launched(rulelessStartUp), unread, noRules}, membrane.Unknown, false},

		"first prompt not taken up":   {given{young, firstPrompt}, membrane.Starting, false},
		"first prompt never taken up": {given{launched(slowStartUp), firstPrompt, firstIdle(slowStartUp)}, membrane.Idle, true},
		"first turn in a transcript":  {given{young, firstPrompt, firstTurnOver}, membrane.Idle, true},
		"no transcript, first idle":   {given{young, firstPrompt, noTranscripts}, membrane.Starting, false},
		"no transcript, briefly idle": {given{launched(startUp), firstPrompt, noTranscripts, firstIdle(time.Second)}, membrane.Starting, false},
		"no transcript, turn missed":  {given{launched(startUp), firstPrompt, noTranscripts, firstIdle(startUp)}, membrane.Idle, true},
	} {
		t.Run(name, func(t *testing.T) {
			d := c.given.decide(t)
			expect(t, "state", d.State, c.state)
			expect(t, "ready", d.Record.Run.Ready, c.ready)
		})
	}
}

func TestRecordFollowsTheConversation(t *testing.T) {
	type conversation = record.Conversation
	unused, used := conversation{ID: "first"}, conversation{ID: "first", Used: true}
	known := conversation{ID: "first", Used: true, Transcript: "first.jsonl"}
	for name, c := range map[string]struct {
		given given
		want  conversation
	}{
		"no signal":                       {given{inConversation(known)}, known},
		"the same one":                    {given{inConversation(known), signals("first")}, known},
		"another":                         {given{inConversation(known), signals("next"), located("next.jsonl")}, conversation{ID: "next", Transcript: "next.jsonl"}},
		"an id that could be a flag":      {given{inConversation(known), signals("--next")}, known},
		"named late":                      {given{inConversation(conversation{Used: true}), signals("first")}, used},
		"first message in the transcript": {given{located("first.jsonl"), promptWritten}, known},
		"working, with no message yet":    {given{reads(membrane.Working, "")}, unused},
		"no transcripts, working":         {given{noTranscripts, reads(membrane.Working, "")}, used},
		"no transcripts, a file":          {given{noTranscripts, located("first.jsonl")}, conversation{ID: "first", Transcript: "first.jsonl"}},
		"no transcripts, its own file":    {given{noTranscripts, picksOwnID, located("first.jsonl")}, known},
		"a shell has no messages":         {given{isShell, noTranscripts, reads(membrane.Working, "")}, unused},
		"as the run ends":                 {given{paneDied(0), signals("next"), promptWritten}, conversation{ID: "next", Used: true}},
		"not after the end":               {given{onRecord(exitedWith(0)), signals("next")}, unused},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, "conversation", c.given.decide(t).Record.Conversation, c.want)
		})
	}
}

func TestIdleDebounceTellsRestFromAGapBetweenTurns(t *testing.T) {
	type look struct {
		state           membrane.State
		atMS, writtenMS int
		atRest          bool
	}
	const idle, working = membrane.Idle, membrane.Working
	for name, looks := range map[string][]look{
		"long since the last write": {{idle, 1000, 0, true}},
		"just written":              {{idle, 100, 0, false}, {idle, 150, 0, false}, {idle, 151, 0, true}},
		"idle through many writes":  {{idle, 0, 0, false}, {idle, 150, 150, false}, {idle, 151, 151, true}},
		"a turn starts it over":     {{idle, 0, 0, false}, {working, 100, 100, false}, {idle, 200, 200, false}, {idle, 351, 351, true}},
		"only idle is rest":         {{idle, 1000, 0, true}, {membrane.Blocked, 2000, 0, false}},
	} {
		t.Run(name, func(t *testing.T) {
			at := func(ms int) time.Time { return testNow.Add(time.Duration(ms) * time.Millisecond) }
			var debounce IdleDebounce
			for _, l := range looks {
				debounce = debounce.Next(l.state, at(l.writtenMS), at(l.atMS))
				if debounce.AtRest != l.atRest {
					t.Errorf("at %d ms, AtRest is %v", l.atMS, debounce.AtRest)
				}
			}
		})
	}
}
