package turn

import (
	"context"
	"errors"
	"time"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
)

const (
	// deafTime is how long a dialog that has just opened may ignore keys.
	deafTime = 400 * time.Millisecond
	// departureTimeout is how long an agent may take to leave a dialog that has been answered.
	departureTimeout = 10 * time.Second
)

// Choice is an answer to a permission or trust dialog.
type Choice struct {
	Yes      bool
	Question string // if not empty, the one question that it is meant for
}

// Answer answers the open dialog, and returns its question once the agent has left it.
func Answer(ctx context.Context, looker state.Looker, name string, choice Choice) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, intakeTimeout)
	defer cancel()
	choice, err := awaitDialog(ctx, looker, name, choice)
	if err != nil {
		return "", err
	}
	unlock, err := looker.Store.LockInput(ctx, name)
	if err != nil {
		return "", err
	}
	defer unlock()
	// Another answer may have come first, and the next question is not the one that was meant.
	asked, err := looker.Refresh(ctx, name, state.Options{Screen: true})
	if err != nil {
		return "", err
	}
	keys, err := choice.keys(asked)
	if err != nil {
		return "", err
	}
	sinceAnswer := transcript.AtEnd(asked.Record.Conversation.Transcript)
	changeDialog(ctx, looker, asked, func(l *ledger.Ledger) { l.Answering(choice.Word(), looker.By) })
	err = typingError(ctx, asked.Status, looker.Tmux.Press(ctx, *asked.Record.Run.Pane, keys...))
	if err == nil {
		err = awaitDeparture(ctx, looker, asked, sinceAnswer)
	}
	changeDialog(context.WithoutCancel(ctx), looker, asked, func(l *ledger.Ledger) {
		if err == nil {
			l.LeaveDialog(time.Now()) // the next may ask the very same
		} else {
			l.Answering("", "")
		}
	})
	return asked.Detail, err
}

// Word is the choice as a person would give it.
func (c Choice) Word() string {
	if c.Yes {
		return "yes"
	}
	return "no"
}

// changeDialog is for the ledger's dialog only while that is the one that was asked. A dialog can be answered on a full disk too.
func changeDialog(ctx context.Context, looker state.Looker, asked *state.Look, change func(*ledger.Ledger)) {
	err := looker.Store.UpdateLedger(ctx, asked.Name, func(l *ledger.Ledger) {
		if l.Dialog != nil && l.Dialog.ID == asked.Question.ID {
			change(l)
		}
	})
	if err != nil {
		notes.Tellf(ctx, "cannot put on record who answered %s: %v", asked.Name, err)
	}
}

// awaitDialog returns once the dialog would take keys, with the choice tied to its question.
func awaitDialog(ctx context.Context, looker state.Looker, name string, choice Choice) (Choice, error) {
	began := time.Now()
	var open stopwatch
	_, err := looker.Follow(ctx, name, state.Watch{Pace: state.Eager, Screen: true}, func(look *state.Look) (bool, error) {
		_, err := choice.keys(look)
		if fault.Is(err, fault.Dialog) && !hasKeys(look) && time.Since(began) < ledger.DrawTime {
			return false, nil
		}
		choice.Question, open = look.Detail, open.next(true, time.Now())
		return open.reached(deafTime, time.Now()), err
	})
	return choice, err
}

func hasKeys(look *state.Look) bool { return len(look.Observation.CLI.Reading.No) > 0 }

func (c Choice) keys(look *state.Look) ([]string, error) {
	keys := look.Observation.CLI.Reading.No
	if c.Yes {
		keys = look.Observation.CLI.Reading.Yes
	}
	switch _, err := look.Pane(); {
	case err != nil:
		return nil, err
	case look.State != membrane.Blocked:
		return nil, look.Fault(fault.Failed, "%s is not at a dialog (it is %s), so nothing was answered", look.Name, look.Summary())
	case c.Question != "" && c.Question != look.Detail:
		return nil, look.Fault(fault.Dialog, "%s's question has changed, so nothing was answered. It now asks: %s", look.Name, look.Detail)
	case len(keys) == 0:
		return nil, look.Fault(fault.Dialog, "%s's dialog is not one that spawn can answer: %s\nAnswer it in `spawn attach %[1]s`", look.Name, look.Detail)
	}
	return keys, nil
}

// awaitDeparture counts the same question as a new dialog if the transcript shows a new tool call.
func awaitDeparture(ctx context.Context, looker state.Looker, asked *state.Look, sinceAnswer transcript.Cursor) error {
	ctx, cancel := context.WithTimeout(ctx, departureTimeout)
	defer cancel()
	look, err := looker.Follow(ctx, asked.Name, state.Watch{Pace: state.Eager, Screen: true}, func(look *state.Look) (bool, error) {
		sinceAnswer.Path = look.Record.Conversation.Transcript
		switch {
		case look.Record.Run.Mark != asked.Record.Run.Mark:
			return false, restartedMeanwhile(look.Status)
		case look.State != membrane.Blocked:
			return look.State != membrane.Unknown, nil
		case transcript.Has(asked.Membrane.Membrane(ctx), sinceAnswer, membrane.Acted),
			look.Record.Ledger.Place.Document.Taken[membrane.Acted] > asked.Record.Ledger.Place.Document.Taken[membrane.Acted]:
			return true, nil
		}
		// A signal can outlast its dialog on the screen, which then has no keys to it.
		return look.Detail != asked.Detail && (hasKeys(look) || look.Observation.CLI.Signal.Status == ""), nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return look.Fault(fault.Dialog, "%s did not leave its dialog; see `spawn attach %[1]s`", look.Name)
	}
	return err
}
