package transcript

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/spawn/spawn/membrane"
)

// Progress is how much of a document has been taken. It goes by prompts and not by places, since a CLI
// may fill in a record after it has added it, and drop old ones or take back new ones.
type Progress struct {
	Stamp   string                     `json:"stamp,omitempty"`   // the file's, when it was read
	Prompts int                        `json:"prompts,omitempty"` // how many it had
	Latest  []string                   `json:"latest,omitempty"`  // digests of the last few
	Taken   map[membrane.EventKind]int `json:"taken,omitempty"`   // how many events of each kind, from the last prompt's record on
}

// Advance is that of the package, for documents. It reads none whose file is as it was.
func (d Documents) Advance(ctx context.Context, from Place, current Current) (Passage, error) {
	a := advance{current: current, place: from}
	entering := from.Conversation != current.ID || from.Path == ""
	if current.Path == "" || entering {
		a.finishDocument(ctx, d)
	}
	stamp := settledStamp(current.Path)
	if current.Path == "" || !entering && stamp != "" && stamp == from.Document.Stamp {
		return Passage{Events: a.events, Next: a.place}, nil
	}
	doc, err := d.Open(ctx, current.ID, current.Path)
	if err != nil {
		return Passage{Next: from}, err
	}
	if entering {
		a.enterDocument(doc)
	} else if doc.Records > 0 { // an empty one is about to be written again
		a.place.Path = current.Path
		a.takeDocument(doc, doc.since(a.place.Document), time.Time{})
	}
	a.place.Document.Stamp = stamp
	return Passage{Events: a.events, Next: a.place}, nil
}

// settledStamp is empty for a file so new that the next write could leave its time as it is.
func settledStamp(path string) string {
	const coarsestStamp = 20 * time.Millisecond
	stamp, changed := Stamp(path)
	if time.Since(changed).Abs() < coarsestStamp {
		return ""
	}
	return stamp
}

// finishDocument takes the rest of one that the agent has left. If that cannot be read, it must not hold up the next for good.
func (a *advance) finishDocument(ctx context.Context, d Documents) {
	p := &a.place
	stamp := settledStamp(p.Path)
	if p.Path == "" || stamp != "" && stamp == p.Document.Stamp {
		return
	}
	if doc, err := d.Open(ctx, p.Conversation, p.Path); err == nil && doc.Records > 0 {
		a.takeDocument(doc, doc.since(p.Document), time.Time{})
		p.Document.Stamp = stamp
	}
}

func (a *advance) enterDocument(doc Document) {
	p, c := &a.place, a.current
	entered := Mark{Path: c.Path}
	if p.Path == "" {
		entered.Offset = c.Offset
	}
	if p.Conversation == c.ID {
		entered.Billed = p.Billed
	}
	p.Conversation, p.Mark, a.source = c.ID, entered, doc
	a.takeDocument(doc, doc.events[doc.indexOf(entered.Offset):], a.historyBefore(later(c.Started, p.Through)))
}

func (a *advance) takeDocument(doc Document, news []membrane.Event, history time.Time) {
	s := &stretch{mark: &a.place.Mark, history: history}
	first := len(a.events)
	for _, event := range news {
		a.take(s, event)
	}
	for i := first; i < len(a.events); i++ {
		if a.events[i].Kind == membrane.Prompted {
			a.events[i].Digest = digestOf(a.events[i].Event)
		}
	}
	a.place.Offset, a.place.Document = doc.Records, doc.progress()
	for _, event := range slices.Backward(doc.events) {
		if event.Kind == membrane.Spent {
			a.place.SpentID, a.place.Spent = cmp.Or(event.ID, lastSpent), event.Usage
			break
		}
	}
}

// lastSpent is the ID of the last Spent that was taken, if it has none of its own, so that it can replace itself.
const lastSpent = "(the last)"

type prompt struct {
	record int64
	digest string
}

func digestOf(e membrane.Event) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, e.At.UnixMilli(), e.ID, "\x00", e.Text)))
}

func (d Document) prompts() (all []prompt) {
	for _, event := range d.events {
		if event.Kind == membrane.Prompted {
			all = append(all, prompt{record: event.Offset, digest: digestOf(event)})
		}
	}
	return all
}

// progress is that of a reader who has taken it all.
func (d Document) progress() Progress {
	const remembered = 32
	prompts := d.prompts()
	p := Progress{Prompts: len(prompts)}
	var last int64
	for _, one := range prompts[max(len(prompts)-remembered, 0):] {
		p.Latest, last = append(p.Latest, one.digest), one.record
	}
	for _, event := range d.events[d.indexOf(last):] {
		if p.Taken == nil {
			p.Taken = map[membrane.EventKind]int{}
		}
		p.Taken[event.Kind]++
	}
	return p
}

// since returns the events that have not been taken.
func (d Document) since(p Progress) []membrane.Event {
	prompts := d.prompts()
	// start returns the index of the first event in a prompt's record.
	start := func(i int) int {
		switch {
		case i < 0:
			return 0
		case i >= len(prompts):
			return len(d.events)
		}
		return d.indexOf(prompts[i].record)
	}
	known, takenBack := p.find(prompts)
	later := d.events[start(known+1):]
	if takenBack > 0 {
		return slices.Concat([]membrane.Event{{Kind: membrane.Rewound, Count: takenBack}}, later)
	}
	return slices.Concat(untaken(d.events[start(known):start(known+1)], p.Taken), later)
}

// find returns the index of the latest prompt that has been taken, or -1, and how many after it have gone.
func (p Progress) find(prompts []prompt) (index, takenBack int) {
	if len(p.Latest) == 0 {
		return -1, 0
	}
	// It moves up when old records are dropped.
	for i := min(p.Prompts, len(prompts)) - 1; i >= 0; i-- {
		if prompts[i].digest == p.Latest[len(p.Latest)-1] {
			return i, 0
		}
	}
	for back, digest := range slices.Backward(p.Latest) {
		if i := p.Prompts - len(p.Latest) + back; i < len(prompts) && prompts[i].digest == digest {
			return i, p.Prompts - 1 - i
		}
	}
	return -1, p.Prompts
}

// untaken leaves out the first so many of each kind. It gives the last count of tokens or cost again, since that may have grown.
func untaken(events []membrane.Event, taken map[membrane.EventKind]int) (rest []membrane.Event) {
	seen := map[membrane.EventKind]int{}
	for _, event := range events {
		seen[event.Kind]++
		switch beyond := seen[event.Kind] - taken[event.Kind]; {
		case beyond > 0, beyond == 0 && event.Kind == membrane.Billed:
			rest = append(rest, event)
		case beyond == 0 && event.Kind == membrane.Spent:
			event.ID = cmp.Or(event.ID, lastSpent)
			rest = append(rest, event)
		}
	}
	return rest
}
