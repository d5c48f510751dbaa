package turn

import (
	"context"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/state"
)

// AwaitFirst is the rest of a Send that waits, for the prompt that a new name was launched with.
func AwaitFirst(ctx context.Context, looker state.Looker, name string) (Receipt, error) {
	turn, look, err := awaitTurn(ctx, looker, name, Goal{Turn: 1})
	receipt := Receipt{Name: name, Result: Submitted, Turn: &turn.Turn}
	switch {
	case err == nil:
		receipt.Reply, err = Reply(ctx, looker, look.Record, turn)
	case look != nil && look.Failed():
		err = look.Died(looker.Store.Output(name))
	}
	if err == nil {
		return receipt, nil
	}
	failure := fault.Of(orTimedOut(look, err, ""))
	failure.Turn, failure.Delivered = receipt.Turn, new(turn.Outcome != fate.Dropped && !turn.Progress.Unseen)
	return Receipt{}, failure
}

// Undelivered returns the error of a prompt that got nowhere.
func Undelivered(err error) error {
	failure := fault.Of(err)
	failure.Delivered = new(false)
	return failure
}
