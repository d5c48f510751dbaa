package proc

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// Family is a process and all that it has started, except shared servers and what runs under them.
type Family struct {
	Head      ID
	Namespace Namespace // the one that Head began in
	// Env holds NAME=value entries that the head passed on to all that it started. They give away
	// a child that has left its parent, where the system shows environments.
	Env  []string
	Pane Pane // zero outside tmux
	// Daemons lists the CLIs' servers that may have started under the head. It may be nil,
	// and is not called for a head that has no other process.
	Daemons func(context.Context) []Daemon
}

// Pane is where a family's head runs in tmux.
type Pane struct {
	ID        string
	PID       int
	ServerPID int
}

// isNamedBy reports whether a variable has the value that tmux gives it in this pane.
func (p Pane) isNamedBy(name, value string) bool {
	fields := strings.Split(value, ",") // $TMUX is SOCKET,PID,SESSION, and the path may hold commas
	return name == "TMUX_PANE" && value == p.ID ||
		name == "TMUX" && len(fields) >= 3 && fields[len(fields)-2] == strconv.Itoa(p.ServerPID)
}

// census finds one family's members in one table.
type census struct {
	*table
	family  Family
	daemons func() []Daemon
	headEnv environment // empty if the head had gone before the first census
	known   []ID        // the members that the last census found, some of which may be orphans by now
}

// members returns those that are alive. carriers are the processes that have the family's Env.
func (c census) members(carriers []Info) []ID {
	var queue []Info
	for _, id := range c.known {
		if p, alive := c.find(id); alive {
			queue = append(queue, p)
		}
	}
	// A pid is not reused while it names a session, so the head's session is its own for as long as the head is.
	if _, alive := c.find(c.family.Head); alive {
		for _, p := range c.sessions[c.family.Head.PID] {
			if !c.runsUnder(p.PID, c.spared) {
				queue = append(queue, p)
			}
		}
	}
	foreign := func(p Info) bool { return c.spared(p) || c.inOtherSession(p) }
	for _, p := range carriers {
		if p.Start >= c.family.Head.Start && !c.runsUnder(p.PID, foreign) && !c.runsUnder(p.Session, c.spared) {
			queue = append(queue, p)
		}
	}

	var members []ID
	seen := map[int]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if p := queue[0]; !seen[p.PID] && !c.spared(p) {
			seen[p.PID] = true
			members = append(members, p.ID)
			queue = append(queue, c.children[p.PID]...)
		}
	}
	return members
}

// spared reports whether a process is this one, or a shared server or its connection. Its children are spared with it.
func (c census) spared(p Info) bool {
	if p.PID == c.self || p.Is(c.family.Head) {
		return p.PID == c.self
	}
	return isSharedServer(p, c.args(p), c.daemons()) || slices.ContainsFunc(c.masters, p.isProxyOf)
}

// runsUnder reports whether a process or an ancestor is foreign. The search ends where it meets the head's
// own line: the first process, or any that the head runs under, may have adopted an orphan of the family's.
func (c census) runsUnder(pid int, foreign func(Info) bool) bool {
	if pid == c.family.Head.PID {
		return false
	}
	aboveHead := c.aboveHead()
	for _, p := range c.lineage(pid) {
		switch {
		case p.PID == 1, p.Is(c.family.Head):
			return false
		case slices.Contains(aboveHead, p):
			return c.spared(p) // the head's own server has other panes too
		case foreign(p):
			return true
		}
	}
	return false
}

// aboveHead returns the processes that the head runs under, or ran under as far as its pane shows.
func (c census) aboveHead() []Info {
	pane := c.family.Pane
	if _, alive := c.find(c.family.Head); alive {
		return c.lineage(c.family.Head.PID)
	}
	if c.byPID[pane.PID].Parent == pane.ServerPID {
		return c.lineage(pane.PID)
	}
	return c.lineage(pane.ServerPID)
}

// inOtherSession reports whether a server has marked the process as its job, otherwise than the head was marked.
// That stays with a job that has detached itself, or outlived its server.
func (c census) inOtherSession(p Info) bool {
	markers := slices.Clone(sessionMarkers)
	for _, daemon := range c.daemons() {
		markers = append(markers, daemon.Markers...)
	}
	return slices.ContainsFunc(markers, func(name string) bool {
		value := c.environ(p).get(name)
		return value != "" && !c.family.Pane.isNamedBy(name, value) && value != c.headEnv.get(name)
	})
}
