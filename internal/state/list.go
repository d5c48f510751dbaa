package state

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"

	"github.com/natefinch/atomic"

	"github.com/spawn/spawn/internal/bounded"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// RefreshMany is Refresh for these names, or for every agent if there are none. The looks are in no order.
// unreadable has the error for each record that could not be loaded.
func (l Looker) RefreshMany(ctx context.Context, names []string) (looks []*Look, unreadable map[string]error, err error) {
	var records []*record.Record
	if len(names) > 0 {
		records, unreadable = l.Store.Some(names)
	} else if records, unreadable, err = l.Store.All(); err != nil {
		return nil, nil, err
	}
	opts := Options{idle: l.loadIdle()}
	looks = l.settleAll(ctx, l.lookAtAll(ctx, records, opts), opts)
	if idle := opts.idle.after(looks); len(names) == 0 && !maps.Equal(idle, opts.idle) && !slices.ContainsFunc(looks, isBlind) {
		l.saveIdle(ctx, idle)
	}
	return looks, unreadable, nil
}

// Settle does the rest of a Refresh for the looks that LookAt has returned.
func (l Looker) Settle(ctx context.Context, looks []*Look) []*Look {
	return l.settleAll(ctx, looks, Options{})
}

func isBlind(look *Look) bool { return look.Blind() != nil }

// idleCache is what one list passes to the next about the agents whose screens read as idle, by their runs' marks.
// Until a pane prints again, the same screen would read the same, and need not be captured.
// It holds nothing of the screen, and losing it costs only time.
type idleCache map[string]idleEntry

type idleEntry struct {
	Quiet int64  `json:"quiet"`
	Basis string `json:"basis"`
}

// basis is all that a reading depends on, apart from what the pane prints.
func basis(p *provider.Provider, signal membrane.Signal) string {
	return p.RulesDigest() + signal.Status
}

// quietSince returns the pane's Quiet from when it was idle, or 0 if that would prove nothing now.
func (c idleCache) quietSince(r *record.Record, p *provider.Provider, signal membrane.Signal) int64 {
	if entry, known := c[r.Run.Mark]; known && entry.Basis == basis(p, signal) {
		return entry.Quiet
	}
	return 0
}

// after returns the cache that these looks leave.
func (c idleCache) after(looks []*Look) idleCache {
	next := idleCache{}
	for _, look := range looks {
		view := look.Observation.Tmux.View
		if look.State != membrane.Idle || look.Detail != "" || view.Quiet == 0 {
			continue
		}
		mark, entry := look.Record.Run.Mark, idleEntry{Quiet: view.Quiet, Basis: basis(look.Membrane, look.Observation.CLI.Signal)}
		if view.Captured || c[mark] == entry {
			next[mark] = entry
		}
	}
	return next
}

func (l Looker) idleFile() string { return filepath.Join(l.Store.Dir, "idle.json") }

func (l Looker) loadIdle() (cache idleCache) {
	data, err := bounded.ReadFile(l.idleFile(), 16*bounded.MB)
	if err != nil || json.Unmarshal(data, &cache) != nil {
		return nil
	}
	return cache
}

func (l Looker) saveIdle(ctx context.Context, cache idleCache) {
	data, _ := json.Marshal(cache)
	if err := atomic.WriteFile(l.idleFile(), bytes.NewReader(data)); err != nil {
		notes.Tellf(ctx, "cannot write in %s: %v", l.Store.Dir, withoutPath(err))
	}
}
