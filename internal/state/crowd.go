package state

import (
	"context"
	"slices"
	"time"

	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/proc"
)

// Crowd follows many agents at once. It looks at those whose files have changed, or whose pause is over, with one call to tmux.
type Crowd struct {
	Looker Looker
	PaceOf func(*Look) Pace

	members map[string]member
	servers map[proc.ID]bool // those that were alive at the last check
}

type member struct {
	look            *Look // nil if its record could not be read
	stamp           stamp
	pause           time.Duration
	checkAt, lookAt time.Time
}

// unreadablePause is how long a record that cannot be read is left alone.
const unreadablePause = time.Second

// Refresh returns new looks at those of names that need one, and forgets any others. It is for calling each tick.
func (c *Crowd) Refresh(ctx context.Context, names []string) (looks []*Look, unreadable map[string]error) {
	now, fallen := time.Now(), c.fallenServers()
	members := make(map[string]member, len(names))
	changed := map[string]bool{}
	var due, soon []string
	for _, name := range names {
		m := c.members[name]
		m, changed[name] = c.check(m, fallen, now)
		members[name] = m
		switch wait := m.lookAt.Sub(now); {
		case changed[name], wait <= 0:
			due = append(due, name)
		case wait < m.pause/2:
			soon = append(soon, name) // so that agents which are all at rest come to share their looks
		}
	}
	c.members = members
	if len(due) == 0 {
		return nil, nil
	}
	ctx, cancel := deadline.Extend(ctx, deadline.Overtime)
	defer cancel()
	looks, unreadable, _ = c.Looker.RefreshMany(ctx, slices.Concat(due, soon)) // only a list of all can fail as a whole
	for name := range unreadable {
		members[name] = member{lookAt: now.Add(unreadablePause)}
	}
	for _, look := range looks {
		members[look.Name] = c.after(members[look.Name], look, changed[look.Name])
	}
	return looks, unreadable
}

// Wake has the next Refresh look at an agent.
func (c *Crowd) Wake(name string) { delete(c.members, name) }

// check takes the stamp before any look, so that a change during that is not missed.
func (c *Crowd) check(m member, fallen []proc.ID, now time.Time) (_ member, changed bool) {
	if m.look == nil {
		return m, false
	}
	serverFell := slices.Contains(fallen, m.look.Record.Run.Server)
	if now.Before(m.checkAt) && !serverFell {
		return m, false
	}
	before := m.stamp
	m.stamp, m.checkAt = c.Looker.stamp(m.look), now.Add(c.PaceOf(m.look).Tick)
	return m, m.stamp != before || serverFell
}

func (c *Crowd) after(m member, look *Look, changed bool) member {
	pace := c.PaceOf(look)
	if m.look == nil {
		m.stamp = c.Looker.stamp(look)
	}
	if m.look != nil && c.PaceOf(m.look) != pace {
		changed, m.checkAt = true, time.Time{}
	}
	m.look, m.pause = look, pace.after(m.pause, changed)
	m.lookAt = time.Now().Add(look.within(m.pause))
	if look.Observation.Tmux.ServerAlive {
		if c.servers == nil {
			c.servers = map[proc.ID]bool{}
		}
		c.servers[look.Record.Run.Server] = true
	}
	return m
}

// fallenServers returns the tmux servers that have gone since the last call. No file tells of that.
func (c *Crowd) fallenServers() (fallen []proc.ID) {
	for server := range c.servers {
		if !server.Alive() {
			fallen = append(fallen, server)
			delete(c.servers, server)
		}
	}
	return fallen
}
