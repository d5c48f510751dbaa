package ledger

import (
	"cmp"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
)

// DrawTime is how long a provider's signal may come before its dialog is drawn.
const DrawTime = time.Second

// Dialog is the one that is open.
type Dialog struct {
	fate.Question
	Since     time.Time `json:"since"`
	Drawn     bool      `json:"drawn,omitempty"` // a rule that knows its keys has read it, so its text is whole
	Announced bool      `json:"announced,omitempty"`

	// These are set before spawn presses the keys, so that whoever sees the dialog go knows why it did.
	Answer     string  `json:"answer,omitempty"`
	AnsweredBy fate.By `json:"answered_by,omitempty"`
}

// Ask notes the question of an agent that is blocked. Each dialog is announced once, as soon as its text is whole.
func (l *Ledger) Ask(text string, drawn bool, now time.Time) {
	// A pane that changes its size shows more or less of the same question.
	if d := l.Dialog; d != nil && d.Drawn && drawn && !Holds(text, d.Text) && !Holds(d.Text, text) {
		l.LeaveDialog(now)
	}
	if l.Dialog == nil {
		l.Asked++
		l.Dialog = &Dialog{Question: fate.Question{ID: l.Asked}, Since: now.UTC()}
	}
	d := l.Dialog
	if drawn || !d.Drawn {
		d.Text, d.Drawn = text, drawn
	}
	if d.Drawn || now.Sub(d.Since).Abs() >= DrawTime {
		l.announceDialog()
	}
}

func (l *Ledger) announceDialog() {
	d := l.Dialog
	if d.Announced {
		return
	}
	d.Announced = true
	event := journal.Event{Time: d.Since, Kind: journal.Blocked, Detail: d.Text, Question: new(d.Question)}
	if l.InTurn() {
		event.Turn = new(l.Latest().Turn)
	}
	l.Note(event)
}

// Answering notes the answer that spawn is about to give to the open dialog.
func (l *Ledger) Answering(answer string, by fate.By) {
	l.announceDialog()
	l.Dialog.Answer, l.Dialog.AnsweredBy = answer, by
}

// LeaveDialog notes that the agent has gone on. Unless spawn answered, somebody did so in the pane.
func (l *Ledger) LeaveDialog(now time.Time) {
	if d := l.Dialog; d != nil && d.Announced {
		// The end of its turn may have been read first, and the answer came before that.
		if l.Last != nil && l.Last.Ended.After(d.Since) && !l.Last.Ended.After(now) {
			now = l.Last.Ended.Add(-time.Nanosecond)
		}
		l.Note(journal.Event{Time: now, Kind: journal.Answered, By: cmp.Or(d.AnsweredBy, fate.Person), Detail: d.Answer, Question: new(d.Question)})
	}
	l.Dialog = nil
}
