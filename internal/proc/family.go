package proc

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/parallel"
)

// Family is a process and all that it has started.
type Family struct {
	Head ID
	// Env holds NAME=value entries that only the family has all of. They give away
	// a child that has left its parent, where the system shows environments.
	Env []string

	members map[ID]bool
}

// Ending is a family to end.
type Ending struct {
	Family
	HangUp bool // ask as a closed terminal does, which is what a shell listens to
}

// EndAll is End for many families at once. It returns an error, or nil, for each.
func EndAll(ctx context.Context, grace time.Duration, endings []Ending) []error {
	return parallel.Map(endings, len(endings), func(e Ending) error { return e.End(ctx, grace, e.HangUp) })
}

// End asks the head to end, then its children, and kills those that outstay their grace.
// hangUp asks as a closed terminal does, which is what a shell listens to.
func (f *Family) End(ctx context.Context, grace time.Duration, hangUp bool) error {
	const childGrace, killGrace = time.Second, 5 * time.Second
	f.gather()
	f.Head.ask(hangUp)
	await(ctx, []ID{f.Head}, grace)
	if err := ctx.Err(); err != nil {
		return err // a caller that gives up must not cut the grace short
	}

	left := f.gather()
	for _, id := range left {
		id.ask(false)
	}
	await(ctx, left, childGrace)

	// One may fork while another is killed.
	for giveUp := time.Now().Add(killGrace); len(left) > 0; left = f.gather() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if time.Now().After(giveUp) {
			return fmt.Errorf("process %d cannot be killed", left[0].PID)
		}
		for _, id := range left {
			id.kill()
		}
		await(ctx, left, 100*time.Millisecond)
	}
	return nil
}

func await(ctx context.Context, ids []ID, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for pause := time.Millisecond; slices.ContainsFunc(ids, ID.Alive); pause = min(2*pause, 20*time.Millisecond) {
		if deadline.Sleep(ctx, pause) != nil {
			return
		}
	}
}

// gather returns the members that are alive. It remembers them, since a parent's death orphans its children.
func (f *Family) gather() []ID {
	if f.members == nil {
		f.members = map[ID]bool{f.Head: true}
	}
	if f.Head.Rebooted() {
		return nil
	}
	// A pid is not reused while it names a session, so the head's session is its own for as long as the head is.
	leads := f.Head.Alive()
	children := map[int][]Info{}
	var queue []Info
	for _, p := range all() {
		if p.Start < f.Head.Start {
			continue
		}
		children[p.Parent] = append(children[p.Parent], p)
		if f.members[p.ID] || leads && p.Session == f.Head.PID || p.hasEnv(f.Env) {
			queue = append(queue, p)
		}
	}
	var alive []ID
	seen := map[ID]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if p := queue[0]; !seen[p.ID] && p.PID != os.Getpid() && (p.ID == f.Head || !p.IsTmuxServer()) {
			seen[p.ID], f.members[p.ID] = true, true
			alive = append(alive, p.ID)
			// On Windows an older process can name this pid as its long-dead parent.
			queue = append(queue, slices.DeleteFunc(children[p.PID], func(child Info) bool { return child.Start < p.Start })...)
		}
	}
	return alive
}
