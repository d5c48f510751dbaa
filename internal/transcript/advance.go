package transcript

import (
	"maps"
	"slices"
	"time"

	"github.com/spawn/spawn/membrane"
)

// Event is one with where it was found. A Spent has only what has not been counted yet, and stands for a Billed too.
type Event struct {
	membrane.Event
	Conversation, Path string
	SubAgent           string // empty for the agent's own
	Digest             string // of a prompt in a document

	order time.Time
}

// Passage is all that has been written since a place, in the order in which it happened. It leaves out what the agent said.
type Passage struct {
	Events []Event
	Next   Place
}

// Source is a membrane's part in this.
type Source interface {
	Reader
	Locate(membrane.Conversation) (string, error)
}

// Current is the conversation that a run is in.
type Current struct {
	membrane.Conversation
	Path    string
	Offset  int64     // the transcript's size before the run, if the run began in this one
	Started time.Time // when the run did
}

// Advance reads on from a place: to the end of its transcript, then in the current one, and in those of sub-agents.
func Advance(source Source, from Place, current Current) (Passage, error) {
	a := advance{source: source, locate: source.Locate, current: current, place: from}
	a.place.SubAgents = maps.Clone(from.SubAgents)
	err := a.readOwn()
	if err == nil {
		err = a.readSubAgents()
	}
	if err != nil {
		return Passage{Next: from}, err
	}
	slices.SortStableFunc(a.events, func(x, y Event) int { return x.order.Compare(y.order) })
	return Passage{Events: a.events, Next: a.place}, nil
}

type advance struct {
	source  Reader
	locate  func(membrane.Conversation) (string, error)
	current Current
	place   Place
	events  []Event
}

// stretch is the reading of one transcript.
type stretch struct {
	mark     *Mark
	subAgent string
	history  time.Time // what is stamped no later than this was there before, and is no news
	order    time.Time // no event comes before this
	stamp    time.Time // the latest so far
}

func (a *advance) readOwn() error {
	p, c := &a.place, a.current
	same := p.Conversation == c.ID
	size, exists := sizeOf(p.Path)
	if same && p.Path != "" && !exists && c.Path != "" {
		p.Path = c.Path // it has moved
		size, exists = sizeOf(p.Path)
	}
	own := &stretch{mark: &p.Mark}
	if size > p.Offset {
		if err := a.read(own); err != nil {
			return err
		}
	}
	rewritten := exists && Size(p.Path) < p.Offset
	if c.Path == "" || c.Path == p.Path && !rewritten {
		return nil
	}
	return a.enter(own)
}

// enter starts on the current transcript.
func (a *advance) enter(own *stretch) error {
	p, c := &a.place, a.current
	entered := Mark{Path: c.Path}
	if p.Path == "" && c.Offset <= Size(c.Path) {
		entered.Offset = c.Offset
	}
	if p.Conversation == c.ID {
		entered.Billed = p.Billed
	}
	p.Conversation, p.Mark = c.ID, entered
	own.history = a.historyBefore(later(c.Started, p.Through))
	return a.read(own)
}

// historyBefore returns that time if the transcript that is being entered goes back beyond it, as one that a person has resumed does.
func (a *advance) historyBefore(entry time.Time) time.Time {
	const coarsestStamp = time.Second
	cursor := Cursor{Path: a.place.Path, Offset: a.place.Offset}
	for event := range cursor.events(a.source) {
		if event.At.IsZero() {
			continue
		}
		clockSetBack := entry.After(time.Now())
		if entry.Sub(event.At) > coarsestStamp && !clockSetBack {
			return entry
		}
		break
	}
	return time.Time{}
}

// readSubAgents goes on until it has read those that sub-agents have started too.
func (a *advance) readSubAgents() error {
	read := map[string]bool{}
	for len(read) < len(a.place.SubAgents) {
		for _, id := range slices.Sorted(maps.Keys(a.place.SubAgents)) {
			if read[id] {
				continue
			}
			read[id] = true
			if err := a.readSubAgent(id); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *advance) readSubAgent(id string) error {
	mark := a.place.SubAgents[id]
	s := &stretch{mark: &mark, subAgent: id}
	if _, exists := sizeOf(mark.Path); !exists {
		c := membrane.Conversation{ID: id, Home: a.current.Home, Dir: a.current.Dir, Parent: mark.Parent}
		if Size(c.Parent) == 0 {
			c.Parent = a.place.Path // they have moved together
		}
		mark.Path, _ = a.locate(c) // the next look tries again
		s.history = mark.Since
		// It may have ended before its parent wrote of it, and must not seem to end before it began.
		if i := slices.IndexFunc(a.events, func(e Event) bool { return e.Kind == membrane.Delegated && e.ID == id }); i >= 0 {
			s.order = a.events[i].order
		}
	}
	var err error
	if Size(mark.Path) > mark.Offset {
		err = a.read(s)
	}
	a.place.SubAgents[id] = mark
	return err
}

func (a *advance) read(s *stretch) error {
	cursor := Cursor{Path: s.mark.Path, Offset: s.mark.Offset}
	for event, err := range cursor.events(a.source) {
		if err != nil {
			return err
		}
		a.take(s, event)
	}
	s.mark.Offset = cursor.Offset
	return nil
}

func (a *advance) take(s *stretch, event membrane.Event) {
	s.stamp = later(s.stamp, event.At)
	event, matters := s.mark.count(event)
	if matters && (s.history.IsZero() || s.stamp.After(s.history)) {
		s.order = later(s.order, s.stamp)
		a.add(Event{Event: event, Conversation: a.place.Conversation, Path: s.mark.Path, SubAgent: s.subAgent, order: s.order})
	}
}

func (a *advance) add(event Event) {
	a.events = append(a.events, event)
	p := &a.place
	_, followed := p.SubAgents[event.ID]
	switch {
	case event.Kind == membrane.Delegated && !followed:
		if p.SubAgents == nil {
			p.SubAgents = map[string]Mark{}
		}
		p.SubAgents[event.ID] = Mark{Parent: event.Path, Since: p.Began}
	case event.SubAgent != "":
	case event.Kind == membrane.Began:
		p.Began = event.At.UTC()
	case event.Kind == membrane.Prompted, event.Kind.Ends():
		p.Through = later(p.Through, event.At.UTC())
	}
}

// count returns an event as a passage has it, and whether it belongs in one.
func (m *Mark) count(event membrane.Event) (_ membrane.Event, matters bool) {
	switch reported := event.Usage; event.Kind {
	case membrane.Switched, membrane.Retried:
		return event, !event.ResetsAt.IsZero()
	case membrane.Replied:
		event.Text = ""
	case membrane.Spent:
		if event.ID != "" && event.ID == m.SpentID {
			event.Usage = membrane.Usage{
				Input: reported.Input - m.Spent.Input, Cached: reported.Cached - m.Spent.Cached,
				Output: reported.Output - m.Spent.Output, CostUSD: reported.CostUSD - m.Spent.CostUSD,
			}
		}
		m.SpentID, m.Spent = event.ID, reported
	case membrane.Billed:
		if reported.CostUSD < m.Billed {
			m.Billed = 0 // the CLI has begun its count again
		}
		event.Kind, event.Usage = membrane.Spent, membrane.Usage{CostUSD: reported.CostUSD - m.Billed}
		m.Billed = reported.CostUSD
	}
	return event, event.Kind != membrane.Spent || event.Usage != membrane.Usage{} || !event.ResetsAt.IsZero()
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
