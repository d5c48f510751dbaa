package launch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/membrane"
)

// checkFree refuses a cell's session_id that another name or process is in.
func (p Planner) checkFree(ctx context.Context, c Choice, want wanted) error {
	if want.ID != want.Pinned {
		return nil
	}
	if want.adopted {
		if err := p.checkUnclaimed(c.Name, want.ID); err != nil {
			return err
		}
	}
	holders, err := c.Provider.Membrane(ctx).Holders(membrane.Conversation{ID: want.ID, Home: want.Home, Dir: c.Place.Dir})
	if ifSupported(err) != nil {
		return fmt.Errorf("cannot tell whether conversation %s is open: %w", want.ID, err)
	}
	for _, holder := range holders {
		if !c.isStranger(holder, want.ID) {
			continue
		}
		who := "another " + c.Settings.Provider
		if holder.PID != 0 {
			who += fmt.Sprintf(" (pid %d)", holder.PID)
		}
		return fault.New(fault.Usage, "the cell's session_id %s is open in %s; quit that first, or use --fresh for a conversation of %s's own", want.ID, who, c.Name)
	}
	return nil
}

// isStranger reports that a holder is alive, and is not the name's own last run, which a launch ends first.
func (s Sources) isStranger(holder membrane.Holder, id string) bool {
	if holder.PID == 0 {
		if s.Last == nil || !s.Running && !s.Last.Run.Process.Alive() {
			return true
		}
		return id != s.Last.Conversation.ID && !slices.Contains(s.Last.Conversation.Earlier, id)
	}
	lineage := proc.Lineage(holder.PID)
	if len(lineage) == 0 {
		return false
	}
	const clockSlack = 5 * time.Second
	if age := lineage[0].Observe(0).Age; age > 0 && age+clockSlack < time.Since(holder.Since) {
		return false // a later process has the pid
	}
	return s.Last == nil || !slices.ContainsFunc(lineage, func(info proc.Info) bool { return info.ID == s.Last.Run.Process })
}

// checkUnclaimed keeps two names out of one conversation.
func (p Planner) checkUnclaimed(name, id string) error {
	records, _, err := p.Store.All()
	for _, r := range records {
		if r.Name != name && r.Conversation.ID == id && !r.FailedAtStart {
			return fault.New(fault.Usage, "the cell's session_id is %s's conversation; use --fresh for one of %s's own, or `spawn rm %[1]s` first", r.Name, name)
		}
	}
	return err
}
