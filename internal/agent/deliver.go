package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/membrane"
)

const (
	// intake is how long an agent may take to show that it has the text, on a busy machine.
	intake = 30 * time.Second
	// transcriptLag is how long to wait for the best evidence before settling for the screen's.
	transcriptLag = 2 * time.Second
	// shortTurn is how long to look for the start of a turn before taking an empty box as proof.
	shortTurn = 500 * time.Millisecond
	// lastWords is how many bytes of a text identify it on the screen.
	lastWords = 60
)

// deliver pastes, presses Enter once and only when the text is seen to have arrived, and waits for evidence.
func (s *Supervisor) deliver(ctx context.Context, ready *Look, text string, m Message, t *turn) (Result, error) {
	// A timeout from here on leaves half a message in the box, so it allows time for a whole one.
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < 2*transcriptLag {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 2*transcriptLag)
		defer cancel()
	}
	if err := ready.pane.Paste(text); err != nil {
		return "", fmt.Errorf("cannot type to %s: %w", ready.Name, err)
	}
	blind := ready.State == membrane.Unknown
	pasted := ready
	if !blind {
		var err error
		if pasted, err = s.awaitEcho(ctx, ready, t.gist); err != nil {
			return "", err
		}
	}
	if err := ready.pane.Press("Enter"); err != nil {
		return "", fmt.Errorf("cannot type to %s: %w", ready.Name, err)
	}
	if blind {
		return Typed, nil
	}
	return s.awaitEvidence(ctx, pasted, ready.boxed(), m, t)
}

// boxed reports whether the membrane can see the agent's input box.
func (l *Look) boxed() bool {
	_, visible := l.provider.Reader().Draft(l.Screen)
	return visible
}

// awaitEcho waits for the paste to show. A dialog may have opened instead, and Enter would answer it.
func (s *Supervisor) awaitEcho(caller context.Context, ready *Look, text string) (*Look, error) {
	boxed, limit := ready.boxed(), intake
	if !boxed {
		limit = time.Second // not every CLI echoes
	}
	ctx, cancel := context.WithTimeout(caller, limit)
	defer cancel()
	input := ready.provider.Spec.Input
	var echoed time.Time
	l, err := s.followRun(ctx, ready, eager, gaze{screen: true}, func(l *Look) (bool, error) {
		draft, _ := ready.provider.Reader().Draft(l.Screen)
		// Text of many lines can outgrow the rules, and then it is known by its own last words.
		outgrown := l.State == membrane.Unknown && text != "" && strings.HasSuffix(gist(l.Screen.Text), text[max(len(text)-lastWords, 0):])
		if shows := draft != "" || outgrown || !boxed && l.Screen.Text != ready.Screen.Text; !shows {
			echoed = time.Time{}
		} else if echoed.IsZero() {
			echoed = time.Now()
		}
		settled := !echoed.IsZero() && time.Since(echoed) >= time.Duration(input.SettleMS)*time.Millisecond
		switch {
		case input.Queues && draft != "":
			return settled, nil
		case l.State == membrane.Blocked:
			return true, l.Fault(fault.Dialog, "a dialog opened in %s during the send, so Enter was not pressed and the text may be left in its box: %s", l.Name, l.Detail)
		}
		// A turn that has begun meanwhile could open a dialog under the Enter.
		return settled && l.State != membrane.Working, nil
	})
	switch {
	case !errors.Is(err, context.DeadlineExceeded):
		return l, err
	case !boxed && l.State == membrane.Idle:
		return l, nil
	}
	return l, l.Fault(lapse(caller), "the text did not settle in %s's box, so Enter was not pressed; see `spawn read %[1]s`", l.Name)
}

// lapse says whose time it was that ran out.
func lapse(caller context.Context) fault.Reason {
	if caller.Err() != nil {
		return fault.Timeout
	}
	return fault.Failed
}

// awaitEvidence prefers the transcript, then a turn that has begun, then a box that has emptied.
func (s *Supervisor) awaitEvidence(caller context.Context, pasted *Look, boxed bool, m Message, t *turn) (Result, error) {
	ctx, cancel := context.WithTimeout(caller, intake)
	defer cancel()
	p, pressed, wasIdle := pasted.provider, time.Now(), pasted.State == membrane.Idle || pasted.State == membrane.Unknown
	reads := p.Reads() && !m.Command
	result, began := Submitted, false
	l, err := s.followRun(ctx, pasted, eager, gaze{screen: true}, func(l *Look) (bool, error) {
		if reads {
			if err := t.advance(p, l.Record.Conversation.Transcript); err != nil {
				return true, err
			}
		}
		busy := l.State == membrane.Working || l.State == membrane.Blocked
		draft, visible := p.Reader().Draft(l.Screen)
		emptied, late := boxed && draft == "" && (visible || l.State != membrane.Unknown || pasted.boxed()), time.Since(pressed) > transcriptLag
		began = began || wasIdle && busy
		switch {
		case t.begun: // a wait that follows must not find it still idle
			return busy || t.over || late, nil
		case t.queued && !wasIdle:
			result = Queued
			return true, nil
		case m.Command:
			return began || emptied || l.State.Over() || !boxed && l.Screen.Text != pasted.Screen.Text, nil
		case reads:
			return late && began && (emptied || !boxed), nil
		case began:
			return true, nil
		case !boxed && late:
			result = Typed
			return true, nil
		}
		return emptied && (visible || late) && time.Since(pressed) > shortTurn, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = l.Fault(lapse(caller), "%s showed no sign of taking the text, which was pasted and entered once; see `spawn read %[1]s` before you send it again", l.Name)
	}
	return result, err
}
