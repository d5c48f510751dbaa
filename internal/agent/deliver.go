package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/membrane"
)

const (
	// intake is how long an agent may take to show that it has the text, on a busy machine.
	intake = 30 * time.Second
	// transcriptLag is how long to wait for the best evidence before settling for the screen's.
	transcriptLag = 2 * time.Second
)

// deliver pastes, presses Enter once and only when the text is seen to have arrived, and waits for evidence.
func (s *Supervisor) deliver(ctx context.Context, ready *Look, text string, m Message, t *turn) (Result, error) {
	if err := ready.pane.Paste(text); err != nil {
		return "", fmt.Errorf("cannot type to %s: %w", ready.Name, err)
	}
	blind := ready.State == membrane.Unknown
	pasted := ready
	if !blind {
		var err error
		if pasted, err = s.awaitEcho(ctx, ready); err != nil {
			return "", err
		}
	}
	if err := ready.pane.Press("Enter"); err != nil {
		return "", fmt.Errorf("cannot type to %s: %w", ready.Name, err)
	}
	if blind {
		return Typed, nil
	}
	return s.awaitEvidence(ctx, pasted, m, t)
}

// boxed reports whether the membrane can see the agent's input box.
func (l *Look) boxed() bool {
	_, visible := l.provider.Reader().Draft(l.Screen)
	return visible
}

// awaitEcho waits for the paste to show. A dialog may have opened instead, and Enter would answer it.
func (s *Supervisor) awaitEcho(ctx context.Context, ready *Look) (*Look, error) {
	boxed, limit := ready.boxed(), intake
	if !boxed {
		limit = time.Second // not every CLI echoes
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	input := ready.provider.Spec.Input
	var echoed time.Time
	l, err := s.followRun(ctx, ready, eager, gaze{screen: true}, func(l *Look) (bool, error) {
		draft, _ := ready.provider.Reader().Draft(l.Screen)
		if shows := draft != "" || !boxed && l.Screen.Text != ready.Screen.Text; !shows {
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
	return l, l.Fault(fault.Failed, "the text did not settle in %s's box, so Enter was not pressed; see `spawn read %[1]s`", l.Name)
}

// awaitEvidence prefers the transcript, then a turn that has begun, then a box that has emptied.
func (s *Supervisor) awaitEvidence(ctx context.Context, pasted *Look, m Message, t *turn) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, intake)
	defer cancel()
	p, pressed, wasIdle := pasted.provider, time.Now(), pasted.State == membrane.Idle
	reads, boxed := p.Reads() && !m.Command, pasted.boxed()
	result, began := Submitted, false
	l, err := s.followRun(ctx, pasted, eager, gaze{screen: true}, func(l *Look) (bool, error) {
		if reads {
			if err := t.advance(p, l.Record.Conversation.Transcript); err != nil {
				return true, err
			}
		}
		busy := l.State == membrane.Working || l.State == membrane.Blocked
		draft, _ := p.Reader().Draft(l.Screen)
		emptied, late := boxed && draft == "", time.Since(pressed) > transcriptLag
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
		return late && emptied, nil // a turn too short to be seen
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = l.Fault(fault.Failed, "%s showed no sign of taking the text, which was pasted and entered once; see `spawn read %[1]s` before you send it again", l.Name)
	}
	return result, err
}
