package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/membrane"
)

// Answer answers the open permission or trust dialog, and returns its question once the
// agent has left it. If shown is not empty, it answers that question and no other.
// The caller has checked that a yes comes from a person.
func (s *Supervisor) Answer(ctx context.Context, name string, yes bool, shown string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, intake)
	defer cancel()
	// A provider's signal can come before its dialog is drawn, and a dialog that has just opened ignores keys.
	const drawn, listening = time.Second, 400 * time.Millisecond
	began, opened := time.Now(), time.Time{}
	first, err := s.follow(ctx, name, eager, gaze{screen: true}, func(l *Look) (bool, error) {
		_, err := l.keys(yes, shown)
		switch {
		case fault.Is(err, fault.Dialog) && len(l.reading.No) == 0 && time.Since(began) < drawn:
			return false, nil
		case err == nil && opened.IsZero():
			shown, opened = l.Detail, time.Now()
		}
		return err != nil || time.Since(opened) > listening, err
	})
	if err != nil {
		return "", err
	}
	unlock, err := s.Store.LockInput(ctx, name)
	if err != nil {
		return "", err
	}
	defer unlock()
	// Another answer may have come first, and the next question is not the one that was meant.
	asked, err := s.Look(name)
	if err != nil {
		return "", err
	}
	keys, err := asked.keys(yes, first.Detail)
	if err != nil {
		return "", err
	}
	offset := Size(asked.Record.Conversation.Transcript)
	if err := asked.pane.Press(keys...); err != nil {
		return "", fmt.Errorf("cannot type to %s: %w", name, err)
	}
	return asked.Detail, s.awaitDeparture(ctx, asked, offset)
}

func (l *Look) keys(yes bool, shown string) ([]string, error) {
	keys := l.reading.No
	if yes {
		keys = l.reading.Yes
	}
	switch err := l.reachable(); {
	case err != nil:
		return nil, err
	case l.State != membrane.Blocked:
		return nil, l.Fault(fault.Failed, "%s is not at a dialog (it is %s), so nothing was answered", l.Name, l.Summary())
	case shown != "" && shown != l.Detail:
		return nil, l.Fault(fault.Dialog, "%s's question has changed, so nothing was answered. It now asks: %s", l.Name, l.Detail)
	case len(keys) == 0:
		return nil, l.Fault(fault.Dialog, "%s's dialog is not one that spawn can answer: %s\nAnswer it in `spawn attach %[1]s`", l.Name, l.Detail)
	}
	return keys, nil
}

// awaitDeparture counts the same question as a new dialog if the transcript shows a new tool call.
func (s *Supervisor) awaitDeparture(ctx context.Context, asked *Look, offset int64) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	l, err := s.followRun(ctx, asked, eager, gaze{screen: true}, func(l *Look) (bool, error) {
		if l.State != membrane.Blocked {
			return l.State != membrane.Unknown, nil
		}
		for event := range events(asked.provider, l.Record.Conversation.Transcript, &offset) {
			if event.Kind == membrane.Acted {
				return true, nil
			}
		}
		// A signal can outlast its dialog on the screen, which then has no keys to it.
		return l.Detail != asked.Detail && (len(l.reading.No) > 0 || l.signal.Status == ""), nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return l.Fault(fault.Dialog, "%s did not leave its dialog; see `spawn attach %[1]s`", l.Name)
	}
	return err
}
