package table

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/plain"
)

// Log lays out events that may come in several batches. It never cuts a line, since the end of an error matters.
type Log struct {
	Layout Layout
	Zone   *time.Location

	day      string // of the last event
	whoWidth int
}

// Widen makes room for the names of events that are to come.
func (l *Log) Widen(events []journal.Event) {
	for _, e := range events {
		l.whoWidth = max(l.whoWidth, len(subject(e)))
	}
}

// Text returns an event's line, after one with the day if that has changed.
func (l *Log) Text(e journal.Event) string {
	const kindWidth = len(fate.Interrupted)
	var heading string
	at := e.Time.In(l.Zone)
	if day := at.Format("Mon 2 Jan 2006 MST"); day != l.day {
		heading, l.day = l.Layout.Paint(Bold, day)+"\n", day
	}
	line := fmt.Sprintf("%s  %-*s  %-*s  %s", at.Format(time.TimeOnly), l.whoWidth, subject(e), kindWidth, plain.Line(string(e.Kind)), describe(e, at))
	return heading + l.Layout.Paint(styleOfEvent(e), strings.TrimRight(line, " ")) + "\n"
}

func subject(e journal.Event) string { return plain.Line(Who(cmp.Or(e.Name, "-"), e.Host)) }

// describe is the short facts of an event, and then its text.
func describe(e journal.Event, at time.Time) string {
	var facts []string
	if e.Turn != nil {
		facts = append(facts, fmt.Sprintf("turn %d", e.Turn.ID))
	}
	if e.Kind == journal.Answered {
		facts = append(facts, cmp.Or(e.Detail, "in its pane"))
	}
	if e.By != "" && isDeed(e.Kind) {
		facts = append(facts, "by "+string(e.By))
	}
	if e.Kind == journal.Exited && e.ExitCode != nil {
		facts = append(facts, fmt.Sprintf("code %d", *e.ExitCode))
	}
	if t := e.Turn; t != nil && e.Kind == journal.Kind(t.Outcome) {
		if t.Started != nil && t.Ended != nil && t.Ended.Sub(*t.Started) >= time.Second {
			facts = append(facts, "after "+t.Ended.Sub(*t.Started).Round(time.Second).String())
		}
		if t.ResetsAt != nil {
			facts = append(facts, "resets at "+clock(*t.ResetsAt, at))
		}
	}
	summary, text := plain.Line(strings.Join(facts, ", ")), strings.Join(strings.Fields(plain.Visible(textOf(e))), " ")
	if summary == "" || text == "" {
		return plain.Line(summary + text)
	}
	return plain.Line(summary + ": " + text)
}

// isDeed is false for what befalls an agent, where "by" would seem to blame whoever sent the prompt.
func isDeed(kind journal.Kind) bool {
	switch kind {
	case journal.Blocked, journal.Trouble, journal.Kind(fate.Done), journal.Kind(fate.Failed), journal.Kind(fate.Limited), journal.Kind(fate.Unknown):
		return false
	}
	return true
}

func textOf(e journal.Event) string {
	var question, cause string
	if e.Question != nil {
		question = e.Question.Text
	}
	if e.Turn != nil && e.Kind == journal.Kind(e.Turn.Outcome) {
		cause = e.Turn.Error
	}
	if e.Kind == journal.Answered {
		return question
	}
	return cmp.Or(e.Detail, question, cause)
}

func styleOfEvent(e journal.Event) Style {
	switch {
	case e.Kind == journal.Blocked:
		return Alert
	case e.NeedsPerson():
		return Red
	}
	return ""
}
