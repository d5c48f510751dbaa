package watcher

import (
	"maps"
	"sync"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/record"
)

// troubles puts in the journal what a command would say on stderr. It is safe for concurrent use.
type troubles struct {
	store record.Store

	mu     sync.Mutex
	logged map[string]time.Time
}

// log leaves out a trouble that it has logged lately, since one that lasts is met at every look.
func (t *troubles) log(name, detail string) {
	const repeat = 12 * time.Hour
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.logged, func(_ string, at time.Time) bool { return time.Since(at) > repeat })
	key := name + " " + detail
	if _, known := t.logged[key]; known {
		return
	}
	// On a full disk it is tried again when it is next met.
	if t.store.Log(journal.Event{Time: time.Now(), Name: name, Kind: journal.Trouble, By: fate.Spawn, Detail: detail}) == nil {
		t.logged[key] = time.Now()
	}
}
