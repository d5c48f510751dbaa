package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spawn/spawn/internal/deadline"
)

// Ending is a family to end.
type Ending struct {
	Family
	HangUp bool // ask as a closed terminal does, which is what a shell listens to
}

// End is EndAll for one family.
func (f *Family) End(ctx context.Context, grace time.Duration, hangUp bool) error {
	return EndAll(ctx, grace, []Ending{{Family: *f, HangUp: hangUp}})[0]
}

// EndAll asks each head to end, then its children, and kills those that outstay their grace.
// It returns an error for each family, which is nil only if all its processes were seen to be gone.
func EndAll(ctx context.Context, grace time.Duration, endings []Ending) []error {
	const childGrace, killGrace, killPause = time.Second, 5 * time.Second, 100 * time.Millisecond
	b := newBatch(ctx, endings)

	b.survey()
	var heads []ID
	for _, t := range b.open {
		if t.Head.PID != os.Getpid() { // which ends by itself, once it has done
			t.Head.ask(t.HangUp)
			heads = append(heads, t.Head)
		}
	}
	await(ctx, heads, grace)

	left := b.survey()
	if ctx.Err() == nil { // a caller that gives up must not cut the grace short
		for _, id := range left {
			id.ask(false)
		}
		await(ctx, left, childGrace)
	}

	// One may fork while another is killed.
	giveUp := time.Now().Add(killGrace)
	for left = b.survey(); len(left) > 0 && ctx.Err() == nil && time.Now().Before(giveUp); left = b.survey() {
		for _, id := range left {
			id.kill()
		}
		await(ctx, left, killPause)
	}

	for _, t := range b.open {
		b.errs[t.index] = ctx.Err()
		if ctx.Err() == nil {
			b.errs[t.index] = fmt.Errorf("process %d cannot be killed", t.known[0].PID)
		}
	}
	return b.errs
}

// await looks no further than the first process that is alive, so a poll costs the same for any number.
func await(ctx context.Context, ids []ID, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		first := slices.IndexFunc(ids, ID.Alive)
		if first < 0 || deadline.Sleep(ctx, pause) != nil {
			return
		}
		ids = ids[first:]
	}
}

// batch follows many families with one scan of the system's processes for each round.
type batch struct {
	open    []*target // the families that may still have a process
	errs    []error
	environ func(Info) environment
}

// target is a family that is being ended.
type target struct {
	Ending
	index   int
	daemons func() []Daemon
	headEnv environment
	known   []ID
}

func newBatch(ctx context.Context, endings []Ending) *batch {
	b := &batch{errs: make([]error, len(endings)), environ: readOnce(Info.environ)}
	for i, e := range endings {
		presence := e.Head.Observe(e.Namespace)
		b.errs[i] = presence.blindness()
		if b.errs[i] != nil || presence.OtherBoot {
			continue
		}
		t := &target{Ending: e, index: i, known: []ID{e.Head}, daemons: func() []Daemon { return nil }}
		if e.Daemons != nil {
			t.daemons = sync.OnceValue(func() []Daemon { return e.Daemons(ctx) })
		}
		b.open = append(b.open, t)
	}
	return b
}

// blindness says why a process's absence would show nothing, or is nil.
func (p Presence) blindness() error {
	switch {
	case p.OtherNamespace:
		return errors.New("its process cannot be seen from this sandbox or container")
	case p.Hidden != "":
		return errors.New(p.Hidden)
	}
	return nil
}

// survey returns the processes that are left. It closes each family that has none, or that can no longer be seen.
func (b *batch) survey() (left []ID) {
	if len(b.open) == 0 {
		return nil
	}
	processes, err := all()
	if err != nil {
		for _, t := range b.open {
			b.errs[t.index] = fmt.Errorf("the system does not list its processes (%w)", err)
		}
		b.open = nil
		return nil
	}
	table := newTable(processes, os.Getpid(), readOnce(Info.args), b.environ)
	carriers := b.carriers(processes)
	var open []*target
	for _, t := range b.open {
		b.errs[t.index] = t.update(table, carriers[t])
		if b.errs[t.index] == nil && len(t.known) > 0 {
			open = append(open, t)
			left = append(left, t.known...)
		}
	}
	b.open = open
	return left
}

// carriers returns the processes that have each family's Env, other than its head.
func (b *batch) carriers(processes []Info) map[*target][]Info {
	byEntry := map[string][]*target{}
	heads := map[int]ID{}
	oldest := b.open[0].Head.Start
	for _, t := range b.open {
		if len(t.Env) > 0 {
			byEntry[t.Env[0]] = append(byEntry[t.Env[0]], t)
		}
		heads[t.Head.PID] = t.Head
		oldest = min(oldest, t.Head.Start)
	}
	carriers := map[*target][]Info{}
	for _, p := range processes {
		if len(byEntry) == 0 || p.Start < oldest || p.Is(heads[p.PID]) {
			continue
		}
		env := b.environ(p)
		for _, entry := range env {
			for _, t := range byEntry[entry] {
				if env.hasAll(t.Env) {
					carriers[t] = append(carriers[t], p)
				}
			}
		}
	}
	return carriers
}

// update takes a census. It fails if a member is missing from the table without being gone.
func (t *target) update(table *table, carriers []Info) error {
	for _, id := range t.known {
		if _, listed := table.find(id); listed {
			continue
		}
		switch info, err := get(id.PID); {
		case err == nil && info.Is(id):
			return fmt.Errorf("the system's list of processes leaves out process %d", id.PID)
		case err != nil && !errors.Is(err, errGone):
			return fmt.Errorf("the system does not show process %d (%w)", id.PID, err)
		}
	}
	if head, alive := table.find(t.Head); alive && len(t.Env) > 0 {
		t.headEnv = table.environ(head)
	}
	t.known = census{table: table, family: t.Family, daemons: t.daemons, headEnv: t.headEnv, known: t.known}.members(carriers)
	return nil
}
