package turn

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/property"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

const promptText = "fix the build"

var (
	screenOnly = state.Traits{Loaded: true, HasRules: true, Input: membrane.Input{Box: "(.*)"}}
	settling   = state.Traits{Loaded: true, HasRules: true, Input: membrane.Input{Box: "(.*)", SettleMS: 100}}
	reading    = state.Traits{Loaded: true, HasRules: true, Reads: true, Input: membrane.Input{Box: "(.*)"}}
	queueing   = state.Traits{Loaded: true, HasRules: true, Reads: true, Input: membrane.Input{Box: "(.*)", Queues: true}}
	noBox      = state.Traits{Loaded: true, HasRules: true}
	ruleless   = state.Traits{Loaded: true}

	plainSend   = Message{Text: promptText}
	forcedSend  = Message{Text: promptText, Force: true}
	waitingSend = Message{Text: promptText, Wait: true}
	commandSend = Message{Text: "/clear", Command: true}
)

// moment is one sight in a script, with the keys that it should bring.
type moment struct {
	sight
	pause     time.Duration // since the last moment
	justWrote bool
	want      keys
}

type script []moment

func in(s membrane.State) moment {
	return moment{sight: sight{Status: agent.Status{Name: "lab", State: s}, boxVisible: true}}
}

var (
	starting, idle, working = in(membrane.Starting), in(membrane.Idle), in(membrane.Working)
	blocked, unknown, ended = in(membrane.Blocked), in(membrane.Unknown).boxHidden(), in(membrane.Exited).boxHidden()
)

func (m moment) after(pause time.Duration) moment { m.pause = pause; return m }
func (m moment) holding(draft string) moment      { m.draft = draft; return m }
func (m moment) echoing() moment                  { return m.holding(promptText) }
func (m moment) showing(screen string) moment     { m.screen = screen; return m }
func (m moment) boxHidden() moment                { m.boxVisible = false; return m }
func (m moment) freshly() moment                  { m.justWrote = true; return m }
func (m moment) outOfReach() moment               { m.unreachable = m.NotRunning(); return m }
func (m moment) paste() moment                    { m.want.paste = true; return m }
func (m moment) enter() moment                    { m.want.enter = true; return m }

func (m moment) logging(events ...membrane.Event) moment { m.events = events; return m }

// onceEntered is the script of a send that has gone smoothly as far as Enter.
func onceEntered(rest ...moment) script {
	return append(script{idle.paste(), idle.echoing().enter()}, rest...)
}

// onceTaken goes on to the start of the turn.
func onceTaken(rest ...moment) script {
	return append(onceEntered(working.logging(prompted(promptText))), rest...)
}

// driver steps a delivery by a fake clock.
type driver struct {
	traits state.Traits
	phase  phase
	now    time.Time
}

func newDriver(traits state.Traits, m Message) *driver {
	return &driver{traits: traits, phase: awaitingInput{message: m}, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
}

func (d *driver) show(m moment) (typed keys, err error) {
	d.now = d.now.Add(m.pause)
	m.traits = d.traits
	if m.justWrote {
		m.lastWrite = d.now
	}
	d.phase, typed, err = d.phase.step(m.sight, d.now)
	return typed, err
}

// outcome is a result with its reply, or a reason with a part of its message.
type outcome struct {
	result Result
	reply  string
	reason fault.Reason
	says   string
}

var (
	submitted   = outcome{result: Submitted}
	queuedUp    = outcome{result: Queued}
	onlyTyped   = outcome{result: Typed}
	repliedDone = outcome{result: Submitted, reply: "done"}
)

func fails(reason fault.Reason, says string) outcome { return outcome{reason: reason, says: says} }

type deliveryCase struct {
	traits  state.Traits
	message Message
	script  script
	want    outcome
}

// play requires the keys of each moment, and the outcome at the last moment and no sooner.
func (c deliveryCase) play(t *testing.T) {
	d := newDriver(c.traits, c.message)
	var err error
	for i, m := range c.script {
		if err != nil || d.phase.stage() == over {
			t.Fatalf("it ended before moment %d, in %T with error %v", i, d.phase, err)
		}
		var typed keys
		if typed, err = d.show(m); typed != m.want {
			t.Fatalf("at moment %d it typed %+v, want %+v (error %v)", i, typed, m.want, err)
		}
	}
	if c.want.reason != "" {
		if !fault.Is(err, c.want.reason) || !strings.Contains(err.Error(), c.want.says) {
			t.Fatalf("got error %v, want %+v", err, c.want)
		}
		return
	}
	if want := (finished{result: c.want.result, reply: c.want.reply}); err != nil || d.phase != phase(want) {
		t.Fatalf("got %T %+[1]v and error %v, want %+v", d.phase, err, want)
	}
}

func playAll(t *testing.T, cases map[string]deliveryCase) {
	for name, c := range cases {
		t.Run(name, c.play)
	}
}

func TestPasteWaitsForASafeMoment(t *testing.T) {
	draft, menu := idle.holding("half a thought"), idle.boxHidden()
	after := func(first ...moment) script { return append(first, onceEntered(working)...) }
	playAll(t, map[string]deliveryCase{
		"out of reach":        {screenOnly, plainSend, script{ended.outOfReach()}, fails(fault.NotRunning, "not running")},
		"provider not loaded": {state.Traits{}, forcedSend, script{unknown}, fails(fault.BadMembrane, "")},
		"wait with no rules":  {ruleless, waitingSend, script{unknown}, fails(fault.Usage, "no state rules")},
		"dialog":              {queueing, forcedSend, script{blocked}, fails(fault.Dialog, "at a dialog")},
		"draft":               {screenOnly, forcedSend, script{draft, draft.after(flicker - 1), draft.after(1)}, fails(fault.Failed, "half a thought")},
		"unknown state":       {screenOnly, plainSend, script{unknown, unknown.after(flicker)}, fails(fault.Failed, "state is unknown")},
		"menu":                {screenOnly, plainSend, script{menu, menu.after(flicker)}, fails(fault.Failed, "a menu may be open")},

		"start-up":                      {screenOnly, plainSend, after(starting, starting.after(time.Hour)), submitted},
		"a turn":                        {screenOnly, plainSend, after(working, working.after(time.Hour)), submitted},
		"a redraw":                      {screenOnly, plainSend, after(unknown, menu, draft.after(flicker-1)), submitted},
		"a turn resets the flicker":     {screenOnly, plainSend, after(draft, working, draft.after(flicker)), submitted},
		"a command needs its own turn":  {queueing, commandSend, after(working, idle.freshly()), submitted},
		"forced past a menu":            {screenOnly, forcedSend, script{menu.paste(), idle.echoing().enter(), working}, submitted},
		"forced in an unknown state":    {screenOnly, forcedSend, script{unknown.paste().enter()}, onlyTyped},
		"no rules, so no need to force": {ruleless, plainSend, script{starting, unknown.paste().enter()}, onlyTyped},
	})
}

func TestEnterWaitsForTheTextToShow(t *testing.T) {
	bare, unsettled := idle.boxHidden(), fails(fault.Failed, "Enter was not pressed")
	playAll(t, map[string]deliveryCase{
		"slow echo": {screenOnly, plainSend, script{idle.paste(), idle, idle.after(intakeTimeout - 1), idle.echoing().enter(), working}, submitted},
		"no echo":   {screenOnly, plainSend, script{idle.paste(), idle, idle.after(intakeTimeout)}, unsettled},
		"settling": {settling, plainSend, script{
			idle.paste(), idle.echoing(), idle.after(time.Second), idle.echoing(),
			idle.echoing().after(99 * time.Millisecond), idle.echoing().after(time.Millisecond).enter(), working,
		}, submitted},
		"a turn begins meanwhile": {screenOnly, plainSend, script{idle.paste(), working.echoing(), idle.echoing().enter(), working}, submitted},
		"text outgrows the box":   {screenOnly, plainSend, script{idle.paste(), unknown.showing("other"), unknown.showing("fix the\nbuild").enter(), working}, submitted},
		"the agent ends":          {screenOnly, plainSend, script{idle.paste(), ended}, fails(fault.NotRunning, "not running")},

		"dialog":                         {screenOnly, plainSend, script{idle.paste(), blocked.echoing()}, fails(fault.Dialog, "Enter was not pressed")},
		"dialog, queues, empty box":      {queueing, plainSend, script{working.paste(), blocked}, fails(fault.Dialog, "Enter was not pressed")},
		"dialog, queues, text in box":    {queueing, plainSend, script{working.paste(), blocked.echoing().enter(), blocked.logging(queued(promptText))}, queuedUp},
		"no box, and the screen changes": {noBox, plainSend, script{bare.paste(), bare.showing("> fix").enter(), working}, submitted},
		"no box, and no echo":            {noBox, plainSend, script{bare.paste(), bare, bare.after(boxlessEchoTimeout).enter(), working}, submitted},
		"no box, and busy meanwhile":     {noBox, plainSend, script{bare.paste(), working, working.after(boxlessEchoTimeout)}, unsettled},
	})
}

func TestResultRestsOnProof(t *testing.T) {
	bare, stuck := idle.boxHidden(), idle.echoing()
	written, noSign := prompted(promptText), fails(fault.Failed, "no sign of taking")
	playAll(t, map[string]deliveryCase{
		"transcript: written and busy":    {reading, plainSend, onceEntered(working, working.logging(written)), submitted},
		"transcript: written before busy": {reading, plainSend, onceEntered(idle.logging(written), working), submitted},
		"transcript: written, never busy": {reading, plainSend, onceEntered(idle.logging(written), idle.after(transcriptLag)), submitted},
		"transcript: a whole quick turn":  {reading, plainSend, onceEntered(idle.logging(written, turnFinished)), submitted},
		"transcript: late, screen agrees": {reading, plainSend, onceEntered(working, working.after(transcriptLag)), submitted},
		"transcript: another's prompt":    {reading, plainSend, onceEntered(idle.logging(prompted("other")), idle.after(intakeTimeout)), noSign},
		"transcript: busy, box not empty": {reading, plainSend, onceEntered(working.echoing(), working.echoing().after(intakeTimeout)), noSign},
		"transcript: queued in a turn":    {queueing, plainSend, script{working.paste(), working.echoing().enter(), working, working.logging(queued(promptText))}, queuedUp},
		"transcript: queued when idle":    {queueing, plainSend, onceEntered(idle.logging(queued(promptText)), working.logging(written)), submitted},
		"transcript: the agent ends":      {reading, plainSend, onceEntered(ended), fails(fault.NotRunning, "not running")},

		"screen: a dialog is a turn":  {screenOnly, plainSend, onceEntered(blocked), submitted},
		"screen: the box empties":     {screenOnly, plainSend, onceEntered(idle, idle.after(shortTurn-1), idle.after(1)), submitted},
		"screen: the box goes":        {screenOnly, plainSend, onceEntered(unknown, unknown.after(shortTurn), unknown.after(transcriptLag)), submitted},
		"screen: the text stays":      {screenOnly, plainSend, onceEntered(stuck, stuck.after(intakeTimeout-1), stuck.after(1)), noSign},
		"screen: the box is outgrown": {screenOnly, plainSend, script{idle.paste(), unknown.showing(promptText).enter(), unknown, unknown.after(intakeTimeout)}, noSign},
		"screen: no box and no turn":  {noBox, plainSend, script{bare.paste(), bare.showing("> fix").enter(), bare, bare.after(transcriptLag)}, onlyTyped},

		"command: the box empties":    {reading, commandSend, onceEntered(stuck, idle), submitted},
		"command: the agent ends":     {reading, commandSend, onceEntered(ended), submitted},
		"command: the screen changes": {noBox, commandSend, script{bare.paste(), bare.showing("/clear").enter(), bare.showing("/clear"), bare}, submitted},
		"command: no reaction":        {reading, commandSend, onceEntered(stuck, stuck.after(intakeTimeout)), noSign},
	})
}

func TestWaitFollowsTheTurnToItsReply(t *testing.T) {
	done, stillBusy := replied("done"), working.logging(replied("done"), turnFinished)
	playAll(t, map[string]deliveryCase{
		"reply":                    {reading, waitingSend, onceTaken(working.logging(done), idle.logging(turnFinished)), repliedDone},
		"ended before it is idle":  {reading, waitingSend, onceTaken(stillBusy, idle), repliedDone},
		"ended, and stays busy":    {reading, waitingSend, onceTaken(stillBusy, working.after(transcriptLag)), repliedDone},
		"the next turn has begun":  {reading, waitingSend, onceTaken(stillBusy, working.logging(prompted("next"), replied("other"))), repliedDone},
		"reply, and then an exit":  {reading, waitingSend, onceTaken(ended.logging(done, turnFinished)), repliedDone},
		"reply with no end":        {reading, waitingSend, onceTaken(idle.logging(done), idle.after(transcriptLag), idle.after(1)), repliedDone},
		"interrupted":              {reading, waitingSend, onceTaken(idle, idle.after(transcriptLag+1)), fails(fault.Failed, "without a reply")},
		"failed turn":              {reading, waitingSend, onceTaken(idle.logging(failed("overloaded"))), fails(fault.Failed, "turn failed: overloaded")},
		"dialog":                   {reading, waitingSend, onceTaken(blocked), fails(fault.Dialog, "at a dialog")},
		"exit":                     {reading, waitingSend, onceTaken(ended), fails(fault.NotRunning, "not running")},
		"no transcript, then rest": {screenOnly, waitingSend, onceEntered(working, idle.freshly(), working, idle), submitted},
		"command":                  {reading, Message{Text: "/clear", Command: true, Wait: true}, onceEntered(working, idle), submitted},
		"never queued":             {queueing, waitingSend, append(script{working, idle.freshly()}, onceTaken(stillBusy, idle)...), repliedDone},
	})
}

func TestTimeoutSaysWhereTheTextWas(t *testing.T) {
	for at, says := range map[stage]string{
		untyped: "nothing was typed", pasted: "Enter was not pressed", entered: "pasted and entered once", taken: "it has the prompt",
	} {
		if err := timedOut(idle.Status, at); !fault.Is(err, fault.Timeout) || !strings.Contains(err.Error(), says) {
			t.Errorf("at stage %d: got %v, want a timeout that says %q", at, err, says)
		}
	}
}

func pick[T any](s property.Source, choices ...T) T { return choices[s.IntN(len(choices))] }

func randomMoment(s property.Source) moment {
	m := pick(s, idle, idle, idle, idle, idle, working, working, working, blocked, blocked, unknown, starting, ended.outOfReach())
	m.pause = pick(s, 0, 0, 10*time.Millisecond, 200*time.Millisecond, flicker, transcriptLag)
	m.boxVisible, m.justWrote = s.IntN(5) > 0, s.IntN(2) == 0
	m.screen = pick(s, "", "menu", promptText)
	if m.boxVisible {
		m.draft = pick(s, "", promptText)
	}
	return m.logging(pick(s, prompted(promptText), queued(promptText), replied("done"), turnFinished))
}

// brokenRule returns the rule that these keys break, or "". before is what had been typed already.
func brokenRule(traits state.Traits, m moment, before, typed keys) string {
	atDialog := m.State == membrane.Blocked
	switch {
	case typed.paste && before.paste, typed.enter && before.enter:
		return "a key is typed once"
	case typed.enter && !before.paste && !typed.paste:
		return "Enter follows the paste"
	case typed.paste && (atDialog || m.draft != ""):
		return "no paste at a dialog or over a draft"
	case typed.enter && atDialog && (!traits.Input.Queues || m.draft == ""):
		return "no Enter at a dialog, unless it queues the text in the box"
	case typed != keys{} && m.State.Over():
		return "nothing is typed to an agent that has ended"
	}
	return ""
}

func TestNoSequenceOfSightsTypesUnsafely(t *testing.T) {
	var entersAt []membrane.State
	property.Check(t, func(s property.Source) {
		for range 20 { // most sequences end early
			traits := pick(s, screenOnly, settling, reading, queueing, noBox, ruleless)
			d := newDriver(traits, pick(s, plainSend, forcedSend, waitingSend, commandSend))
			var before keys
			var history []string
			for d.phase.stage() != over && len(history) < 40 {
				m := randomMoment(s)
				typed, err := d.show(m)
				history = append(history, fmt.Sprintf("%s with %q in its box: %+v", m.State, m.draft, typed))
				if rule := brokenRule(traits, m, before, typed); rule != "" {
					t.Errorf("%s, but with %+v:\n%s", rule, traits, strings.Join(history, "\n"))
				}
				before = keys{paste: before.paste || typed.paste, enter: before.enter || typed.enter}
				if typed.enter {
					entersAt = append(entersAt, m.State)
				}
				if err != nil {
					break
				}
			}
			if d.phase.stage() == over && !before.enter {
				t.Errorf("it finished without Enter:\n%s", strings.Join(history, "\n"))
			}
		}
	})
	for _, s := range []membrane.State{membrane.Idle, membrane.Working, membrane.Blocked, membrane.Unknown} {
		if !slices.Contains(entersAt, s) {
			t.Errorf("no sequence pressed Enter while %s, so that rule went untested", s)
		}
	}
}
