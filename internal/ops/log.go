package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/state"
)

// Period is the part of a host's journal that is about some agents, or with no names all.
type Period struct {
	Host  string
	Names []string
	Since time.Duration // 0 for all that is kept. It is not a time, since hosts' clocks may differ.
}

func (p Period) filter() journal.Filter {
	if p.Since == 0 {
		return journal.Filter{Names: p.Names}
	}
	return journal.Filter{Names: p.Names, Since: time.Now().Add(-p.Since)}
}

// Check refuses a word that cannot be a name.
func (p Period) Check() error {
	for _, name := range p.Names {
		if err := cell.CheckName(name); err != nil {
			return fault.Invalid(err)
		}
	}
	return nil
}

// LogRequest asks for events.
type LogRequest struct {
	Period
	Follow bool              // the caller will ask for more, and needs a position
	After  *journal.Position // of the last result, for only what is new
	Wait   time.Duration     // how long to wait for that
}

// Log is a host's events, oldest first.
type Log struct {
	Events   []journal.Event   `json:"events"`
	Position *journal.Position `json:"position"`
	Missing  []string          `json:"missing"` // names with no record and no event, which another host may have
}

// maxForwarded keeps a reply within the longest line that a caller reads.
const maxForwarded = 100_000

// Log returns what happened, also to agents that have been removed, and to those at which nobody has looked yet.
func (o *Ops) Log(ctx context.Context, c caller.Caller, req LogRequest) (log Log, err error) {
	switch {
	case elsewhere(c, req.Host):
		log, err = forward[Log](ctx, o, c, req.Host, logVerb, req)
	case req.After != nil:
		log, err = o.awaitEvents(ctx, c, req)
	default:
		log, err = o.readLog(ctx, c, req)
	}
	if c.Origin.Host != "" && len(log.Events) > maxForwarded {
		return Log{}, fmt.Errorf("it has %d such events, and ssh is asked for at most %d; give a name or a shorter --since", len(log.Events), maxForwarded)
	}
	for i := range log.Events {
		log.Events[i].Host = req.Host
	}
	return log, err
}

func (o *Ops) readLog(ctx context.Context, c caller.Caller, req LogRequest) (log Log, err error) {
	filter := req.filter()
	if _, err := o.catchUp(ctx, c, req.Period); err != nil {
		return log, err
	}
	if req.Follow {
		log.Events, log.Position, err = o.store.Journal().Follow(filter, nil)
	} else {
		log.Events, err = o.store.Journal().Read(filter)
	}
	if err != nil {
		return Log{}, unreadableJournal(err)
	}
	log.Events = shown(log.Events)
	log.Missing, err = o.missing(req.Names)
	return log, err
}

// awaitEvents looks at the agents meanwhile, since no watcher does while they are idle.
func (o *Ops) awaitEvents(ctx context.Context, c caller.Caller, req LogRequest) (Log, error) {
	const readEvery, lookEvery = 250 * time.Millisecond, time.Second
	position, giveUp := req.After, time.Now().Add(req.Wait)
	for looked := time.Now().Add(-lookEvery); ; {
		if time.Since(looked) >= lookEvery {
			if _, err := o.catchUp(ctx, c, req.Period); err != nil {
				return Log{}, err
			}
			o.providers.Trim(ctx)
			looked = time.Now()
		}
		events, next, err := o.store.Journal().Follow(req.filter(), position)
		if err != nil {
			return Log{}, unreadableJournal(err)
		}
		events, position = shown(events), next
		if len(events) > 0 || time.Now().After(giveUp) {
			return Log{Events: events, Position: position}, nil
		}
		if err := deadline.Sleep(ctx, readEvery); err != nil {
			return Log{}, err
		}
	}
}

// catchUp puts in the journal what nobody has looked at yet. A record that cannot be read has nothing to add.
func (o *Ops) catchUp(ctx context.Context, c caller.Caller, p Period) ([]*state.Look, error) {
	if err := p.Check(); err != nil {
		return nil, err
	}
	const lookTimeout = 3 * time.Second // a tmux that hangs must not keep back what the journal has already
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	looks, _, err := o.looker(c).RefreshMany(ctx, p.Names)
	for _, name := range o.store.Due() {
		_ = o.store.Tidy(ctx, name) // a writer that was killed may have left events; the watcher says so if this fails
	}
	return looks, err
}

// missing returns those of the names that have no record, and no event in any period.
func (o *Ops) missing(names []string) (missing []string, err error) {
	for _, name := range distinct(names) {
		if o.store.Has(name) {
			continue
		}
		mentioned, err := o.store.Journal().Mentions(name)
		if err != nil {
			return nil, unreadableJournal(err)
		}
		if !mentioned {
			missing = append(missing, name)
		}
	}
	return missing, nil
}

func shown(events []journal.Event) []journal.Event {
	return slices.DeleteFunc(events, func(e journal.Event) bool { return e.Kind == journal.Spent })
}

func unreadableJournal(err error) error { return fmt.Errorf("cannot read the journal: %w", err) }
