package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

func (o *Ops) removeDamaged(ctx context.Context, c caller.Caller, name string) (agent.Status, error) {
	unlock, err := o.store.LockName(ctx, name)
	if err != nil {
		return agent.Status{}, err
	}
	defer unlock()
	if _, err := o.store.Load(name); !errors.Is(err, record.ErrDamaged) {
		return agent.Status{}, fmt.Errorf("the record of %s changed meanwhile; see `spawn ls %[1]s`", name)
	}
	return agent.Status{Name: name, State: membrane.Unknown, Host: c.Origin.Host}, o.store.Remove(ctx, name)
}
