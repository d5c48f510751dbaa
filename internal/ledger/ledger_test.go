package ledger

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/property"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
)

// books is a ledger with a fake clock. It is stored and loaded again after each step, as a record is.
type books struct {
	Ledger
	now    time.Time
	events []journal.Event
}

type step func(*books)

func play(steps ...step) *books {
	b := &books{now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	for _, s := range steps {
		b.take(s)
	}
	return b
}

func (b *books) take(s step) {
	s(b)
	b.events = append(b.events, b.News.Events...)
	stored, _ := json.Marshal(b.Ledger)
	b.Ledger = Ledger{}
	_ = json.Unmarshal(stored, &b.Ledger)
}

// story is the events, as in "prompted 1, done 1".
func (b *books) story() string {
	var told []string
	for _, e := range b.events {
		switch {
		case e.Question != nil:
			told = append(told, fmt.Sprintf("%s q%d %s", e.Kind, e.Question.ID, e.By))
		case e.Turn != nil:
			told = append(told, fmt.Sprint(e.Kind, " ", e.Turn.ID))
		default:
			told = append(told, string(e.Kind))
		}
	}
	return strings.Join(strings.Fields(strings.Join(told, ", ")), " ")
}

func event(kind membrane.EventKind, text string) transcript.Event {
	return transcript.Event{Event: membrane.Event{Kind: kind, Text: text, ID: text, Usage: membrane.Usage{Output: 1}}}
}

func written(events ...transcript.Event) step {
	return func(b *books) { b.Take(transcript.Passage{Events: events}, b.now) }
}

func one(kind membrane.EventKind) step { return written(event(kind, "")) }
func begins(text string) step {
	return written(event(membrane.Began, ""), event(membrane.Prompted, text))
}
func joins(text string) step { return written(event(membrane.Prompted, text)) }

var delegates = written(event(membrane.Delegated, "x"))

func subAgent(id string, e transcript.Event) step {
	e.SubAgent = id
	return written(e)
}

var finishes, pauses, fails, wakes = one(membrane.Finished), one(membrane.Paused), one(membrane.Failed), one(membrane.Began)

func queued(text string) step {
	return func(b *books) { b.Keep(b.Add(Prompt{Start: Start(text)}), text, b.now) }
}

func typed(b *books) {
	if next := b.Next(); next != nil {
		b.StartTyping(next.ID)
	}
}

func sent(p Prompt) step   { return func(b *books) { b.StartTyping(b.Add(p)) } }
func taken(seen bool) step { return func(b *books) { b.Taken(b.Numbered, seen, b.now) } }
func crashes(b *books)     { b.EndRun(Ending{Read: true}, b.now) }
func exits(b *books)       { b.EndRun(Ending{Read: true, Own: true}, b.now) }
func interrupts(b *books)  { b.Interrupt(fate.Person) }

func crashesWith(stored string) step {
	return func(b *books) { b.EndRun(Ending{Read: true, Stored: stored}, b.now) }
}

func launched(prompt string) step {
	return func(b *books) { b.BeginRun(Launch{Prompt: prompt}, b.now) }
}

// looks sees the agent twice, that far apart.
func looks(s Sight, apart time.Duration) step {
	return func(b *books) {
		s.Ready = true
		b.See(s, b.now)
		b.now = b.now.Add(apart)
		b.See(s, b.now)
	}
}

func idleFor(d time.Duration) step                      { return looks(Sight{State: membrane.Idle, Reads: true}, d) }
func screen(state membrane.State, d time.Duration) step { return looks(Sight{State: state}, d) }

type storyCase struct {
	steps []step
	want  string
}

func tell(t *testing.T, cases map[string]storyCase) {
	t.Helper()
	for name, c := range cases {
		if got := play(c.steps...).story(); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestATranscriptGivesEachPromptItsOutcome(t *testing.T) {
	tell(t, map[string]storyCase{
		"done":                             {[]step{begins("a"), finishes}, "prompted 1, done 1"},
		"an end after a failure":           {[]step{begins("a"), fails, finishes}, "prompted 1, failed 1"},
		"a limit":                          {[]step{begins("a"), one(membrane.Limited)}, "prompted 1, limited 1"},
		"a prompt joins":                   {[]step{begins("a"), joins("b"), fails}, "prompted 1, prompted 2, failed 1, failed 2"},
		"no end before the next":           {[]step{begins("a"), begins("b"), finishes}, "prompted 1, unknown 1, prompted 2, done 2"},
		"no end, and briefly idle":         {[]step{begins("a"), idleFor(evidenceTime - 1), finishes}, "prompted 1, done 1"},
		"no end, and idle":                 {[]step{begins("a"), idleFor(evidenceTime)}, "prompted 1, unknown 1"},
		"no end, on spawn's key":           {[]step{begins("a"), interrupts, idleFor(reactionTime)}, "prompted 1, interrupted 1"},
		"no end, and back in the box":      {[]step{begins("a"), looks(Sight{State: membrane.Idle, Reads: true, Draft: "a"}, reactionTime)}, "prompted 1, interrupted 1"},
		"a first prompt that is a command": {[]step{launched("/clear"), idleFor(evidenceTime)}, "launched, prompted 1, done 1"},
		"done despite that key":            {[]step{begins("a"), interrupts, finishes}, "prompted 1, done 1"},
		"it wakes by itself":               {[]step{wakes, one(membrane.Spent), finishes}, "spent"},
		"a crash":                          {[]step{begins("a"), crashes}, "prompted 1, interrupted 1"},
		"a first prompt":                   {[]step{launched("go"), idleFor(evidenceTime), begins("rules\n\ngo"), finishes}, "launched, prompted 1, done 1"},
		"a first prompt, unseen":           {[]step{launched("go"), crashes}, "launched, prompted 1, dropped 1"},
		"a command":                        {[]step{sent(Prompt{Command: true}), taken(false), idleFor(reactionTime)}, "prompted 1, done 1"},
		"a command that is a turn":         {[]step{sent(Prompt{Command: true, Start: "/fix"}), taken(false), begins("/fix"), idleFor(reactionTime), fails}, "prompted 1, failed 1"},
	})
}

func TestATurnLastsUntilItsSubAgentsHaveEnded(t *testing.T) {
	ends := subAgent("x", event(membrane.Finished, ""))
	tell(t, map[string]storyCase{
		"still at work":           {[]step{begins("a"), delegates, finishes, idleFor(time.Hour)}, "prompted 1"},
		"it ends last":            {[]step{begins("a"), delegates, finishes, ends}, "prompted 1, done 1"},
		"it ends first":           {[]step{begins("a"), delegates, ends, one(membrane.Acted), fails}, "prompted 1, failed 1"},
		"it has one of its own":   {[]step{begins("a"), delegates, finishes, subAgent("x", event(membrane.Delegated, "y")), ends}, "prompted 1"},
		"its work comes back":     {[]step{begins("a"), delegates, pauses, ends, idleFor(time.Second), wakes, fails}, "prompted 1, failed 1"},
		"the CLI says it is over": {[]step{begins("a"), delegates, pauses, wakes, finishes}, "prompted 1, done 1"},
		"the CLI never wakes":     {[]step{begins("a"), delegates, pauses, ends, idleFor(wakeTime)}, "prompted 1, done 1"},
		"a prompt meanwhile":      {[]step{begins("a"), delegates, pauses, begins("b"), pauses, wakes, finishes}, "prompted 1, prompted 2, done 2, done 1"},
	})
}

func TestAScreenGivesAnOutcomeOnlyToATurnThatItShowed(t *testing.T) {
	working, idle := screen(membrane.Working, 0), screen(membrane.Idle, redrawTime)
	tell(t, map[string]storyCase{
		"seen at once":    {[]step{sent(Prompt{}), working, taken(true), idle}, "prompted 1, done 1"},
		"slow to begin":   {[]step{sent(Prompt{}), taken(false), screen(membrane.Idle, evidenceTime-1), working}, "prompted 1"},
		"a redraw":        {[]step{working, screen(membrane.Idle, redrawTime-1), working}, "prompted 1"},
		"never seen":      {[]step{sent(Prompt{}), taken(false), screen(membrane.Idle, evidenceTime)}, "prompted 1, unknown 1"},
		"a REPL":          {[]step{sent(Prompt{}), taken(false), looks(Sight{State: membrane.Idle, Immediate: true}, redrawTime)}, "prompted 1, done 1"},
		"at the keyboard": {[]step{working, idle}, "prompted 1, done 1"},
	})
}

func TestAPromptInDoubtIsTypedAgainOnlyIfItNeverArrived(t *testing.T) {
	lacking := func(b *books) { b.NeverArrived(1, b.now) }
	withdrawn := func(b *books) { b.Withdraw(1, fate.Script, "gone", b.now) }
	tell(t, map[string]storyCase{
		"it arrived":                   {[]step{queued("a"), typed, begins(" a "), crashes}, "queued 1, prompted 1, interrupted 1"},
		"it did not":                   {[]step{queued("a"), typed, crashes, typed, begins("a")}, "queued 1, prompted 1"},
		"crashes are no tries":         {[]step{queued("a"), typed, crashes, typed, crashes, typed, crashes, typed, begins("a")}, "queued 1, prompted 1"},
		"it ends the agent each time":  {[]step{queued("a"), typed, exits, typed, exits, typed, exits}, "queued 1, dropped 1"},
		"only the CLI's store has it":  {[]step{queued("a"), typed, crashesWith("\na\n")}, "queued 1, prompted 1, interrupted 1"},
		"the store has an earlier one": {[]step{queued("a"), typed, crashesWith("a b")}, "queued 1"},
		"the store may have either":    {[]step{begins("a"), finishes, queued("a"), typed, crashesWith("a")}, "prompted 1, done 1, queued 2, unknown 2"},
		"three tries":                  {[]step{queued("a"), typed, lacking, typed, lacking, typed, lacking}, "queued 1, dropped 1"},
		"perhaps in other words":       {[]step{queued("a"), typed, begins("x"), finishes, lacking}, "queued 1, prompted 2, done 2, unknown 1"},
		"no transcript to ask":         {[]step{queued("a"), typed, launched("")}, "queued 1, unknown 1, launched"},
		"withdrawn, and lacking":       {[]step{queued("a"), typed, withdrawn, lacking}, "queued 1, dropped 1"},
		"withdrawn too late":           {[]step{queued("a"), typed, withdrawn, begins("a")}, "queued 1, prompted 1"},
	})
}

func TestABadTurnHoldsTheQueue(t *testing.T) {
	held := []step{begins("a"), queued("b"), fails}
	direct := []step{sent(Prompt{Start: "c", Ahead: true}), begins("c")}
	for name, c := range map[string]struct {
		then []step
		next int
	}{
		"held":                  {nil, 0},
		"resumed":               {[]step{func(b *books) { b.Resume() }}, 2},
		"through a launch":      {[]step{launched("")}, 0},
		"a direct send runs":    {direct, 0},
		"a direct send is done": {append(slices.Clone(direct), finishes), 2},
		"a direct send fails":   {append(slices.Clone(direct), fails), 0},
		"a command is no turn":  {[]step{sent(Prompt{Command: true, Ahead: true}), taken(false), idleFor(reactionTime)}, 0},
	} {
		got := 0
		if next := play(slices.Concat(held, c.then)...).Next(); next != nil {
			got = next.ID
		}
		if got != c.next {
			t.Errorf("%s: turn %d is next, want %d", name, got, c.next)
		}
	}
}

func TestAnAgentIsToldToCarryOnOnceForEachReset(t *testing.T) {
	limited := func(after time.Duration) step {
		return func(b *books) {
			limit := event(membrane.Limited, "")
			limit.ResetsAt = b.now.Add(after)
			written(limit)(b)
		}
	}
	later := func(d time.Duration) step { return func(b *books) { b.now = b.now.Add(d); b.CarryOn(b.now) } }
	once := []step{begins("a"), limited(time.Hour), later(2 * time.Hour), later(time.Hour)}
	again := append(slices.Clone(once), typed, begins(carryOn), limited(-time.Hour))
	tell(t, map[string]storyCase{
		"too soon":               {[]step{begins("a"), limited(time.Hour), later(time.Hour)}, "prompted 1, limited 1"},
		"no known reset":         {[]step{begins("a"), one(membrane.Limited), later(time.Hour)}, "prompted 1, limited 1"},
		"once":                   {once, "prompted 1, limited 1, queued 2"},
		"a reset that is stale":  {append(slices.Clone(again), later(time.Second)), "prompted 1, limited 1, queued 2, prompted 2, limited 2"},
		"and tried again, later": {append(slices.Clone(again), later(time.Hour)), "prompted 1, limited 1, queued 2, prompted 2, limited 2, queued 3"},
	})
}

func TestEachDialogIsAnnouncedOnceWithWhoAnsweredIt(t *testing.T) {
	asks := func(text string, drawn bool) step {
		return func(b *books) { b.Ask(text, drawn, b.now); b.now = b.now.Add(DrawTime / 2) }
	}
	leaves := func(b *books) { b.LeaveDialog(b.now) }
	answered := func(b *books) { b.Answering("no", fate.Script) }
	tell(t, map[string]storyCase{
		"a signal, then the text": {[]step{asks("permission", false), asks("rm x?", true), asks("permission", false), leaves}, "blocked q1 , answered q1 person"},
		"never drawn":             {[]step{asks("menu", false), asks("menu", false), asks("menu", false)}, "blocked q1"},
		"a flicker":               {[]step{asks("menu", false), leaves}, ""},
		"a smaller pane":          {[]step{asks("Allow rm -rf build?", true), asks("rm -rf\nbuild?", true)}, "blocked q1"},
		"the next question":       {[]step{asks("rm x?", true), answered, asks("rm y?", true)}, "blocked q1 , answered q1 script, blocked q2"},
	})
}

func TestEveryPromptHasOneFateAndEveryTokenOneHome(t *testing.T) {
	steps := []step{
		queued("a"), queued("b"), typed, typed, begins("a"), begins("b"), joins("c"), finishes, finishes, pauses, fails, wakes, delegates,
		subAgent("x", event(membrane.Finished, "")), idleFor(time.Minute), crashes, launched("a"), interrupts, taken(false),
		func(b *books) { b.Resume() }, func(b *books) { b.Withdraw(b.Numbered, fate.Person, "no", b.now) },
	}
	property.Check(t, func(s property.Source) {
		b, spent := play(), int64(0)
		for range 60 {
			before := b.Clone()
			snapshot, _ := json.Marshal(before)
			changed := &books{Ledger: before.Clone(), now: b.now}
			next := steps[s.IntN(len(steps))]
			next(changed)
			if after, _ := json.Marshal(before); string(after) != string(snapshot) {
				t.Fatalf("a change to a clone reached the original:\n%s\n%s", snapshot, after)
			}
			b.take(next)
			b.take(one(membrane.Spent))
			spent++
		}
		b.take(crashes)
		b.take(func(b *books) { b.DropAll(fate.Person, "removed", b.now) })
		var ended, want []int
		var counted *fate.Usage
		for _, e := range b.events {
			counted = counted.Plus(e.Usage)
			if e.Turn != nil && e.Turn.Outcome.Final() {
				ended, counted = append(ended, e.Turn.ID), counted.Plus(e.Turn.Usage)
			}
		}
		for id := range b.Numbered {
			want = append(want, id+1)
		}
		if slices.Sort(ended); !reflect.DeepEqual(ended, want) || counted.Output != spent {
			t.Errorf("turns %v of %d ended, with %d of %d tokens: %s", ended, b.Numbered, counted.Output, spent, b.story())
		}
	})
}

func TestAPromptIsKnownByItsStart(t *testing.T) {
	property.Check(t, func(s property.Source) {
		text := strings.Repeat(strings.ToValidUTF8(s.Text(), "")+"e\u0301 ", 1+s.IntN(60))
		pasted := plain.Visible(text)
		if start := Start(text); !Holds("<tag>"+pasted, start) || len([]rune(start)) > startLength+1 || strings.Contains(start, "\n") {
			t.Errorf("%q is not a start of %q", start, pasted)
		}
	})
}
