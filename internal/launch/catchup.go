package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// catchUp returns the conversation that the last run ended in. A hook can fail or be disabled, so it asks the CLI's own store.
func (p Planner) catchUp(ctx context.Context, c Choice, last record.Record) (wanted, error) {
	if err := p.checkFollowed(c, last); err != nil {
		return wanted{}, err
	}
	seenInPane := c.Running && last.Run.Pane != nil // a restart has just taken the CLI's own word
	if seenInPane || last.Conversation.Home == "" || last.Run.Started.IsZero() {
		return wanted{Conversation: last.Conversation}, nil
	}
	m := c.Provider.Membrane(ctx)
	var lookErr error
	if last.End == nil && !c.Running {
		last, lookErr = p.withLastLook(m, last)
	}
	run := p.pastRun(last)
	visits, traceErr := m.Trace(run)
	err := errors.Join(ifSupported(lookErr), ifSupported(traceErr))
	if err != nil {
		return wanted{}, fmt.Errorf("cannot tell which conversation %s was in: %w; mend that, or start a new one with --fresh", c.Name, err)
	}
	current, doubts := readVisits(run, visits, !isGone(p.Store.MissedFile(last.Name, last.Run.Mark)))
	if doubts, err = p.unclaimed(c.Name, doubts); err != nil {
		return wanted{}, err
	}
	switch {
	case len(doubts) > 0:
		return wanted{}, c.ambiguous(current, doubts)
	case current == run.Conversation:
		return wanted{Conversation: last.Conversation}, nil
	}
	last.Follow(current)
	last.Conversation.Used = true
	note := fmt.Sprintf("%s had moved to conversation %s, as %s's own files show", c.Name, current, c.Settings.Provider)
	return wanted{Conversation: last.Conversation, notes: []string{note}}, nil
}

// withLastLook is for a run that has outlived its pane, and so has not had the look that an end brings.
func (p Planner) withLastLook(m membrane.Membrane, r record.Record) (record.Record, error) {
	signal, err := m.Observe(membrane.Process{PID: r.Run.CLI().PID, Started: r.Run.Started, Ended: true, Home: r.Conversation.Home, Conversation: r.Conversation.ID})
	if err != nil {
		return r, err
	}
	r.Follow(signal.Conversation)
	if c := &r.Conversation; c.ID != "" && c.Transcript == "" {
		c.Transcript, err = m.Locate(membrane.Conversation{ID: c.ID, Home: c.Home, Dir: r.Dir, FilesDir: p.Store.FilesDir(r.Name)})
	}
	return r, err
}

func ifSupported(err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func (p Planner) pastRun(r record.Record) membrane.Run {
	run := membrane.Run{
		Name: r.Name, Env: []string{paths.NameVar + "=" + r.Name, paths.StateVar + "=" + p.Store.Dir}, Home: r.Conversation.Home, Dir: r.Dir,
		Started: r.Run.Started, Ended: time.Now(), Conversation: r.Conversation.ID, Earlier: r.Conversation.Earlier,
	}
	if r.End != nil && r.End.At.After(run.Started) {
		run.Ended = r.End.At
	}
	return run
}

// readVisits returns the last conversation that the run is proven to have been in, and those that it may have gone on to.
func readVisits(run membrane.Run, visits []membrane.Visit, hookFailed bool) (current string, doubts []string) {
	visits = slices.SortedFunc(slices.Values(visits), func(a, b membrane.Visit) int { return a.At.Compare(b.At) })
	current = run.Conversation
	var since time.Time // a fork has the times of what it copied, and so is not later
	if known := slices.IndexFunc(visits, func(v membrane.Visit) bool { return v.Conversation == current }); known >= 0 {
		since = visits[known].At
	}
	for _, v := range visits {
		// Whether it came back to one that it was seen to leave, the times cannot show.
		left := slices.Contains(run.Earlier, v.Conversation)
		switch {
		case !v.At.After(since), !v.At.After(run.Started), cell.CheckID(v.Conversation) != nil:
		case v.Certainty == membrane.Proven && !left:
			current, doubts = v.Conversation, nil
		case hookFailed, v.Certainty == membrane.Likely && !left:
			doubts = append(doubts, v.Conversation)
		}
	}
	return current, doubts
}

// unclaimed leaves out the conversations that other names are or have been in.
func (p Planner) unclaimed(name string, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	records, _, err := p.Store.All()
	return slices.DeleteFunc(ids, func(id string) bool {
		return slices.ContainsFunc(records, func(r *record.Record) bool {
			return r.Name != name && (r.Conversation.ID == id || slices.Contains(r.Conversation.Earlier, id))
		})
	}), err
}

func (c Choice) ambiguous(known string, doubts []string) error {
	cause := fmt.Sprintf("%s may have moved to conversation %s", c.Name, strings.Join(doubts, " or "))
	if known != "" {
		cause += " from " + known
	}
	choose := fmt.Sprintf("write a cell with `spawn init %s --provider %s --cwd %s`, add `session_id: ID` to it, and run `spawn %[1]s`",
		c.Name, c.Settings.Provider, shellescape.Quote(c.Place.Project))
	if c.Cell != nil {
		choose = fmt.Sprintf("put `session_id: ID` in %s, and run `spawn restart %s`", c.Cell.Path, c.Name)
		if known != "" && known == c.Cell.SessionID {
			choose += fmt.Sprintf(" (for the id that is there now, `spawn rm %s`, and launch the cell again)", c.Name)
		}
	}
	return fault.New(fault.Usage, "%s, and %s's files do not settle it; to choose, %s; `spawn restart %s --fresh` starts a new one", cause, c.Settings.Provider, choose, c.Name)
}
