package ops

import (
	"context"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/journal"
)

// Usage is what a host's agents have used.
type Usage struct {
	Accounts []journal.Account `json:"accounts"`
	Missing  []string          `json:"missing"` // as a Log's
}

// Usage sums the turns that ended in a period, and those that are running. An agent that is alive, or was named, is listed with none.
func (o *Ops) Usage(ctx context.Context, c caller.Caller, p Period) (usage Usage, err error) {
	if elsewhere(c, p.Host) {
		usage, err = forward[Usage](ctx, o, c, p.Host, usageVerb, p)
	} else {
		usage, err = o.sumUsage(ctx, c, p)
	}
	for i := range usage.Accounts {
		usage.Accounts[i].Host = p.Host
	}
	return usage, err
}

func (o *Ops) sumUsage(ctx context.Context, c caller.Caller, p Period) (Usage, error) {
	looks, err := o.catchUp(ctx, c, p)
	if err != nil {
		return Usage{}, err
	}
	tally := journal.NewTally()
	for _, look := range looks {
		if !look.State.Over() || len(p.Names) > 0 {
			tally.Open(look.Name, look.Provider, look.Turn)
		}
	}
	if err := o.store.Journal().Scan(p.filter(), tally.Add); err != nil {
		return Usage{}, unreadableJournal(err)
	}
	missing, err := o.missing(p.Names)
	return Usage{Accounts: tally.Accounts(), Missing: missing}, err
}
