//go:build linux

package acceptance

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

func (m *faultyMachine) check() {
	testbed.Eventually(m.TB, "an agent that is dead to be listed as ended, and not as unknown", m.checkListing)
	m.checkNoNameRunsTwice()
	m.checkBystanders()
	m.checkEdits()
}

// checkListing looks at the processes on both sides of an ls, since some may be coming or going.
// It reports whether things have settled, so that each agent that is unknown is running.
func (m *faultyMachine) checkListing() (settled bool) {
	before := seeProcesses()
	list := m.List()
	after := seeProcesses()
	listed := map[string]agent.Status{}
	var sentences []string
	for _, status := range list {
		listed[status.Name] = status
		sentences = append(sentences, status.Sentence())
	}
	if line := "  listed: " + strings.Join(sentences, "; "); line != m.history[len(m.history)-1] {
		m.history = append(m.history, line)
	}

	settled = true
	for _, name := range faultNames {
		status, found := listed[name]
		ended := !found || status.State.Over()
		throughout := before.agents(name).alsoIn(after)
		switch {
		case ended && len(throughout) > 0:
			m.TB.Fatalf("%s runs as process %d, and is listed as %q", name, throughout[0].pid, status.Summary())
		case ended:
		case status.State == membrane.Unknown:
			settled = settled && len(throughout) > 0
		case !before.mayBeAgent(name, status.PID):
			m.TB.Fatalf("%s is listed as %s, and process %d is not that agent, or is dead", name, status.State, status.PID)
		}
	}
	return settled
}

func (m *faultyMachine) checkNoNameRunsTwice() {
	seen := seeProcesses()
	for _, name := range faultNames {
		// A second look shows that they ran together, and not one after the other while /proc was read.
		if agents := seen.agents(name); len(agents) > 1 && len(agents.alsoIn(seeProcesses())) > 1 {
			m.TB.Fatalf("%s runs twice: %v", name, agents)
		}
	}
}

func (m *faultyMachine) checkGone(names []string, seen seenProcesses) {
	for _, name := range names {
		if agents := seen.agents(name); len(agents) > 0 {
			m.TB.Fatalf("the command succeeded, and %s still runs as process %d", name, agents[0].pid)
		}
	}
}

func (m *faultyMachine) checkBystanders() {
	for _, b := range m.bystanders {
		if !b.alive() {
			m.TB.Fatalf("a person's process %d, in the session %q, has died", b.pid, b.session)
		}
	}
}

// checkEdits does not count a reflog, a worktree's index or spawn's trash, which are all emptied in time.
func (m *faultyMachine) checkEdits() {
	const everyObject = `git rev-list --objects --no-object-names --glob='refs/*' | git cat-file --batch`
	kept := m.Files(filepath.Join(m.State(), "worktrees-kept"))
	for _, name := range faultNames {
		kept += m.Files(filepath.Join(m.State(), "worktrees", name))
	}
	isMissing := func(line string) bool { return !strings.Contains(kept, "\n"+line+"\n") }
	if slices.ContainsFunc(m.edits, isMissing) {
		kept += m.Run("sh", "-c", everyObject).OK().Stdout
	}
	if i := slices.IndexFunc(m.edits, isMissing); i >= 0 {
		m.TB.Fatalf("%q is neither on disk nor reachable from a ref", m.edits[i])
	}
}

// seenProcess is read from /proc by the test itself, so that a mistake in spawn's reading cannot hide another.
type seenProcess struct {
	pid           int
	started       string
	leadsASession bool     // as a pane's process does, and what it forks does not
	args          []string // none in the middle of an exec or an exit
}

func seeProcess(pid int) (p seenProcess, alive bool) {
	const state, session, threads, started = 0, 3, 17, 19 // the fields after the command's name
	dir := filepath.Join("/proc", strconv.Itoa(pid))
	cmdline, _ := os.ReadFile(filepath.Join(dir, "cmdline")) // it has gone if stat has
	stat, _ := os.ReadFile(filepath.Join(dir, "stat"))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= started || fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1" {
		return seenProcess{}, false
	}
	args := strings.FieldsFunc(string(cmdline), func(r rune) bool { return r == 0 })
	return seenProcess{pid: pid, started: fields[started], leadsASession: fields[session] == strconv.Itoa(pid), args: args}, true
}

func (p seenProcess) is(other seenProcess) bool {
	return p.pid == other.pid && p.started == other.started
}

func (p seenProcess) alive() bool {
	now, alive := seeProcess(p.pid)
	return alive && p.is(now)
}

func (p seenProcess) runs(program string) bool {
	return len(p.args) > 0 && filepath.Base(p.args[0]) == program
}

func (p seenProcess) isAgent(name string) bool {
	hasName := strings.Contains(strings.Join(p.args, " ")+" ", " --model "+name+" ")
	return hasName && p.leadsASession && (p.runs("standin") || p.runs("sh"))
}

type seenProcesses []seenProcess

// seeProcesses returns all that live in the test's pid namespace.
func seeProcesses() (seen seenProcesses) {
	dirs, _ := filepath.Glob("/proc/[0-9]*") // only a bad pattern fails
	for _, dir := range dirs {
		pid, _ := strconv.Atoi(filepath.Base(dir))
		if p, alive := seeProcess(pid); alive {
			seen = append(seen, p)
		}
	}
	return seen
}

func (s seenProcesses) agents(name string) seenProcesses {
	return slices.DeleteFunc(slices.Clone(s), func(p seenProcess) bool { return !p.isAgent(name) })
}

func (s seenProcesses) alsoIn(others seenProcesses) seenProcesses {
	return slices.DeleteFunc(slices.Clone(s), func(p seenProcess) bool { return !slices.ContainsFunc(others, p.is) })
}

func (s seenProcesses) include(program string) bool {
	return slices.ContainsFunc(s, func(p seenProcess) bool { return p.runs(program) })
}

// mayBeAgent allows for a pane that is about to become the agent, and for an agent that has begun to exit.
func (s seenProcesses) mayBeAgent(name string, pid int) bool {
	return slices.ContainsFunc(s, func(p seenProcess) bool {
		return p.pid == pid && (p.isAgent(name) || len(p.args) == 0 || slices.Contains(p.args, "_pane"))
	})
}
