package transcript

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spawn/spawn/membrane"
)

// Exchange is a prompt and what came of it.
type Exchange struct {
	Prompt, Reply string
	At            time.Time
	Offset        int64          // of its prompt
	End           membrane.Event // zero while it has none
}

// LastExchanges returns the last n that have not been taken back, the oldest first. Prompts that shared a turn
// share its reply, and what the agent says after waking itself is the reply of the exchange before.
func LastExchanges(r Reader, path string, n int) ([]Exchange, error) {
	if n <= 0 {
		return nil, nil
	}
	var kept []membrane.Event // the latest first
	prompts, takenBack := 0, 0
	for event, err := range backward(r, path) {
		if err != nil {
			return nil, err
		}
		switch {
		case event.Kind == membrane.Rewound:
			takenBack += event.Count
		case takenBack == 0:
			kept = append(kept, event)
			if event.Kind == membrane.Prompted {
				prompts++
			}
		case event.Kind == membrane.Prompted:
			takenBack--
		}
		if prompts == n {
			break
		}
	}
	var d dialogue
	for _, event := range slices.Backward(kept) {
		d.take(event)
	}
	d.settle()
	return d.exchanges, nil
}

// ReplyBetween returns the reply among the events whose offsets are from from through through.
func ReplyBetween(r Reader, path string, from, through int64) (string, error) {
	events, err := between(r, path, from, through+1)
	var said reply
	prompted, endedAt := false, int64(-1)
	for _, event := range events {
		// A plugin that gives no offsets has the same one on a whole page, which may go on into later turns.
		if event.Kind == membrane.Prompted && event.Offset == endedAt {
			break
		}
		prompted = prompted || event.Kind == membrane.Prompted
		if prompted && event.Kind.Ends() {
			endedAt = event.Offset
		}
		said.take(event)
	}
	return said.text(), err
}

// reply is what the agent has said since it last acted or was prompted.
type reply struct {
	pieces []string
	// stale means that the agent has since woken itself. If it then says nothing, the reply stands.
	stale bool
}

func (r *reply) take(event membrane.Event) {
	switch event.Kind {
	case membrane.Began:
		r.stale = true
	case membrane.Prompted:
		*r = reply{}
	case membrane.Acted, membrane.Retried:
		if !r.stale {
			r.pieces = nil
		}
	case membrane.Replied:
		if r.stale {
			*r = reply{}
		}
		r.pieces = append(r.pieces, event.Text)
	}
}

func (r *reply) text() string { return strings.TrimSpace(strings.Join(r.pieces, "")) }

// dialogue makes exchanges of events.
type dialogue struct {
	exchanges []Exchange

	// These are of the latest turn.
	first int // its first exchange
	said  reply
	end   membrane.Event

	began bool // a prompt that came now would not join that turn
}

func (d *dialogue) take(event membrane.Event) {
	switch kind := event.Kind; {
	case kind == membrane.Began:
		d.began = true
	case kind == membrane.Prompted:
		if d.began || d.end.Kind != "" {
			d.settle()
			d.first, d.end = len(d.exchanges), membrane.Event{}
		}
		d.began = false
		d.exchanges = append(d.exchanges, Exchange{Prompt: event.Text, At: event.At, Offset: event.Offset})
	case kind == membrane.Replied, kind == membrane.Acted:
		d.began = false
	case d.end.Kind != "" && d.end.Kind != membrane.Finished: // nothing undoes a turn's being cut short
	case kind == membrane.Paused:
		d.end = membrane.Event{}
	case kind.Ends() && d.end.Kind == "":
		d.end = event
	}
	d.said.take(event)
}

// settle gives the latest turn's exchanges their reply and their end.
func (d *dialogue) settle() {
	text := d.said.text()
	for i := d.first; i < len(d.exchanges); i++ {
		d.exchanges[i].Reply, d.exchanges[i].End = text, d.end
	}
}

// backward yields a conversation's events from the last, and goes on into the transcripts that it has inherited.
func backward(r Reader, path string) iter.Seq2[membrane.Event, error] {
	const firstTail = 256 << 10
	return func(yield func(membrane.Event, error) bool) {
		file, size, visited := path, Size(path), []string{path}
		if doc, whole := r.(Document); whole {
			size = doc.Records
		}
		for tail, yielded := int64(firstTail), 0; ; {
			events, err := between(r, file, max(size-tail, 0), size)
			if err != nil {
				yield(membrane.Event{}, err)
				return
			}
			for _, event := range slices.Backward(events[:max(len(events)-yielded, 0)]) {
				if !yield(event, nil) {
					return
				}
			}
			switch {
			case tail < size:
				tail, yielded = tail*4, len(events)
			case len(events) > 0 && events[0].Kind == membrane.Inherited && !slices.Contains(visited, events[0].Text):
				file, size, visited = events[0].Text, int64(events[0].Count), append(visited, events[0].Text)
				tail, yielded = firstTail, 0
			default:
				return
			}
		}
	}
}

// between returns the events whose offsets are from start up to end.
func between(r Reader, path string, start, end int64) (events []membrane.Event, _ error) {
	for start < end {
		page, err := r.Read(path, start)
		if err != nil {
			return nil, err
		}
		for _, event := range page.Events {
			if event.Offset < end {
				events = append(events, event)
			}
		}
		if page.Next <= start {
			break
		}
		start = page.Next
	}
	return events, nil
}
