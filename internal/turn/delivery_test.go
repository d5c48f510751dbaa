package turn

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ledger"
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
	clearing   = state.Traits{Loaded: true, HasRules: true, Reads: true, Input: membrane.Input{Box: "(.*)", Clear: []string{"C-u"}, Folded: `\[Pasted #\d\]`}}
	noBox      = state.Traits{Loaded: true, HasRules: true}
	ruleless   = state.Traits{Loaded: true}

	plainSend   = parcel{text: promptText}
	forcedSend  = parcel{text: promptText, Prompt: ledger.Prompt{Force: true}}
	steerSend   = parcel{text: promptText, Prompt: ledger.Prompt{Steer: true}}
	commandSend = parcel{text: "/clear", Prompt: ledger.Prompt{Command: true}}
	cutShort    = parcel{text: promptText, Prompt: ledger.Prompt{Typed: true}}
)

// moment is one sight in a script, with the keys that it should bring.
type moment struct {
	sight
	pause time.Duration // since the last moment
	want  keys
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
func (m moment) clear() moment                    { m.want.clear = true; return m }
func (m moment) outOfReach() moment               { m.unreachable = m.NotRunning(); return m }
func (m moment) paste() moment                    { m.want.paste = true; return m }
func (m moment) enter() moment                    { m.want.enter = true; return m }
func (m moment) logged() moment                   { m.written = true; return m }

// onceEntered is the script of a send that has gone smoothly as far as Enter.
func onceEntered(rest ...moment) script {
	return append(script{idle.paste(), idle.echoing().enter()}, rest...)
}

// driver steps a delivery by a fake clock.
type driver struct {
	traits state.Traits
	phase  phase
	now    time.Time
}

func newDriver(traits state.Traits, p parcel) *driver {
	return &driver{traits: traits, phase: firstPhase(p), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
}

func (d *driver) show(m moment) (typed keys, err error) {
	d.now = d.now.Add(m.pause)
	m.traits = d.traits
	d.phase, typed, err = d.phase.step(m.sight, d.now)
	return typed, err
}

// outcome is a result, or an error by its reason and a part of its message.
type outcome struct {
	result Result
	doubt  bool
	reason fault.Reason
	says   string
}

var (
	submitted = outcome{result: Submitted}
	onlyTyped = outcome{result: Typed}
	notNow    = fails(fault.Failed, errNotNow.Error())
)

func fails(reason fault.Reason, says string) outcome { return outcome{reason: reason, says: says} }

type deliveryCase struct {
	traits state.Traits
	parcel parcel
	script script
	want   outcome
}

// play requires the keys of each moment, and the outcome at the last moment and no sooner.
func (c deliveryCase) play(t *testing.T) {
	d := newDriver(c.traits, c.parcel)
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
	if end, isOver := d.phase.(finished); err != nil || !isOver || end.result != c.want.result || end.doubt != c.want.doubt {
		t.Fatalf("got %T %+[1]v and error %v, want %+v", d.phase, err, c.want)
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
		"dialog":              {queueing, forcedSend, script{blocked}, notNow},
		"draft":               {screenOnly, forcedSend, script{draft, draft.after(flicker - 1), draft.after(1)}, fails(fault.Failed, "half a thought")},
		"unknown state":       {screenOnly, plainSend, script{unknown, unknown.after(flicker)}, fails(fault.Failed, "state is unknown")},
		"menu":                {screenOnly, plainSend, script{menu, menu.after(flicker)}, fails(fault.Failed, "a menu may be open")},

		"start-up":                      {screenOnly, plainSend, script{starting}, notNow},
		"a turn":                        {queueing, plainSend, script{working}, notNow},
		"a redraw":                      {screenOnly, plainSend, after(unknown, menu, draft.after(flicker-1)), submitted},
		"forced past a menu":            {screenOnly, forcedSend, script{menu.paste(), idle.echoing().enter(), working}, submitted},
		"forced in an unknown state":    {screenOnly, forcedSend, script{unknown.paste().enter()}, onlyTyped},
		"no rules, so no need to force": {ruleless, plainSend, script{unknown.paste().enter()}, onlyTyped},
	})
}

func TestEnterWaitsForTheTextToShow(t *testing.T) {
	tall := strings.Repeat("a line of a list\n", 30)
	bare, unsettled := idle.boxHidden(), fails(fault.Failed, "Enter was not pressed")
	playAll(t, map[string]deliveryCase{
		"slow echo": {screenOnly, plainSend, script{idle.paste(), idle, idle.after(intakeTimeout - 1), idle.echoing().enter(), working}, submitted},
		"no echo":   {screenOnly, plainSend, script{idle.paste(), idle, idle.after(intakeTimeout)}, unsettled},
		"settling": {settling, plainSend, script{
			idle.paste(), idle.echoing(), idle.after(time.Second), idle.echoing(),
			idle.echoing().after(99 * time.Millisecond), idle.echoing().after(time.Millisecond).enter(), working,
		}, submitted},
		"a turn begins meanwhile":  {screenOnly, plainSend, script{idle.paste(), working.echoing(), idle.echoing().enter(), working}, submitted},
		"text outgrows the box":    {screenOnly, plainSend, script{idle.paste(), unknown.showing("other"), unknown.showing("fix the\nbuild").enter(), working}, submitted},
		"text pushes the box away": {screenOnly, parcel{text: tall}, script{idle.paste(), bare.showing("a menu"), bare.showing(tall[40:] + "footer").enter(), working}, submitted},
		"the agent ends":           {screenOnly, plainSend, script{idle.paste(), ended}, fails(fault.NotRunning, "not running")},

		"dialog":                         {screenOnly, plainSend, script{idle.paste(), blocked.echoing()}, fails(fault.Dialog, "Enter was not pressed")},
		"dialog, queues, empty box":      {queueing, steerSend, script{working.paste(), blocked}, fails(fault.Dialog, "Enter was not pressed")},
		"dialog, queues, text in box":    {queueing, steerSend, script{working.paste(), blocked.echoing().enter(), blocked.logged()}, submitted},
		"no box, and the screen changes": {noBox, plainSend, script{bare.paste(), bare.showing("> fix").enter(), working}, submitted},
		"no box, and no echo":            {noBox, plainSend, script{bare.paste(), bare, bare.after(boxlessEchoTimeout).enter(), working}, submitted},
		"no box, and busy meanwhile":     {noBox, plainSend, script{bare.paste(), working, working.after(boxlessEchoTimeout)}, unsettled},
	})
}

func TestResultRestsOnProof(t *testing.T) {
	bare, stuck := idle.boxHidden(), idle.echoing()
	noSign := fails(fault.Failed, "no sign of taking")
	playAll(t, map[string]deliveryCase{
		"transcript: written":             {reading, plainSend, onceEntered(working, working.logged()), submitted},
		"transcript: a whole quick turn":  {reading, plainSend, onceEntered(idle.logged()), submitted},
		"transcript: late, screen agrees": {reading, plainSend, onceEntered(working, working.after(transcriptLag)), submitted},
		"transcript: never, and idle":     {reading, plainSend, onceEntered(idle, idle.after(intakeTimeout)), noSign},
		"transcript: busy, box not empty": {reading, plainSend, onceEntered(working.echoing(), working.echoing().after(intakeTimeout)), noSign},
		"transcript: asked to confirm":    {queueing, plainSend, onceEntered(stuck, stuck.showing("review").after(transcriptLag).enter(), stuck.showing("review"), working.logged()), submitted},
		"transcript: it joins a turn":     {queueing, steerSend, script{working.paste(), working.echoing().enter(), working, working.logged()}, submitted},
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
		"command: it refills the box": {reading, commandSend, script{idle.paste(), idle.holding("/cl").enter(), idle.holding("/clear"), stuck}, submitted},
		"command: no reaction":        {reading, commandSend, onceEntered(stuck, stuck.after(intakeTimeout)), noSign},
	})
}

func TestADeliveryThatWasCutShortIsSettledFromEvidence(t *testing.T) {
	stuck, folded, theirs := idle.echoing(), idle.holding("[Pasted #1]"), idle.holding("half a thought")
	neverArrived, inDoubt := outcome{}, outcome{doubt: true}
	playAll(t, map[string]deliveryCase{
		"the transcript has it":     {reading, cutShort, script{idle, working.logged()}, submitted},
		"the transcript lacks it":   {reading, cutShort, script{idle, idle.after(doubtTime - 1), idle.after(1)}, neverArrived},
		"busy, and not yet written": {reading, cutShort, script{working}, notNow},
		"at a dialog":               {reading, cutShort, script{blocked.echoing()}, notNow},
		"left in the box":           {clearing, cutShort, script{stuck, stuck.after(doubtTime).clear(), stuck, idle}, neverArrived},
		"left there folded":         {clearing, cutShort, script{folded, folded.after(doubtTime).clear(), idle}, neverArrived},
		"a person's draft":          {clearing, cutShort, script{theirs, theirs.after(doubtTime)}, neverArrived},
		"a person has added to it":  {clearing, cutShort, script{idle, idle.holding(promptText + " and more").after(doubtTime)}, neverArrived},
		"no way to clear it":        {screenOnly, cutShort, script{stuck, stuck.after(doubtTime), stuck.enter(), working}, submitted},
		"no transcript, and busy":   {screenOnly, cutShort, script{working}, submitted},
		"no transcript, and idle":   {screenOnly, cutShort, script{idle, idle.after(doubtTime)}, inDoubt},
	})
}

func TestAnInterruptedPromptIsTakenOutOfTheBox(t *testing.T) {
	after := parcel{text: promptText, leftover: "the old prompt"}
	old, theirs := idle.holding("the old prompt"), idle.holding("half a thought")
	playAll(t, map[string]deliveryCase{
		"it is back in the box": {clearing, after, append(script{old.clear(), old}, onceEntered(working.logged())...), submitted},
		"it will not go":        {clearing, after, script{old.clear(), old, old.after(flicker).clear(), old, old.after(flicker).clear(), old, old.after(flicker)}, fails(fault.Failed, "unsent draft")},
		"a person's draft":      {clearing, after, script{theirs, theirs.after(flicker)}, fails(fault.Failed, "unsent draft")},
	})
}

func TestTimeoutSaysWhereTheTextWas(t *testing.T) {
	for at, says := range map[stage]string{
		untyped: "nothing was typed", pasted: "Enter was not pressed", entered: "pasted and entered once",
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
	m.boxVisible, m.written = s.IntN(5) > 0, s.IntN(4) == 0
	m.screen = pick(s, "", "menu", promptText)
	if m.boxVisible {
		m.draft = pick(s, "", promptText)
	}
	return m
}

// brokenRule returns the rule that these keys break, or "". before is what had been typed already.
func brokenRule(traits state.Traits, m moment, before, typed keys) string {
	atDialog := m.State == membrane.Blocked
	switch {
	case typed.paste && before.paste:
		return "the text is pasted once"
	case typed.enter && before.enter && (!traits.Input.Queues || m.draft == "" || m.State != membrane.Idle):
		return "Enter is pressed again only for text that is still in the box of a CLI that queues"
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
			d := newDriver(traits, pick(s, plainSend, forcedSend, steerSend, steerSend, commandSend))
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

func TestABoxThatWentWithTheAgentProvesNothing(t *testing.T) {
	killed := onceEntered(idle.echoing(), ended.after(transcriptLag))
	deliveryCase{screenOnly, plainSend, killed, fails(fault.NotRunning, "not running")}.play(t)
}
