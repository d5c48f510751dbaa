//go:build linux

package acceptance

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spawn/spawn/internal/testbed"
)

// faultAction has all its choices made beforehand, so that a seed gives the same ones whatever happens.
type faultAction func(m *faultyMachine)

// randomStep has up to a few actions, since the check that follows it runs ls, which puts ends on record.
// They are mostly on one name, which is often launched first, so that they have something to act on.
func randomStep(random *rand.Rand) (actions []faultAction) {
	name := oneOf(random, faultNames...)
	if random.IntN(100) < 40 {
		actions = append(actions, randomLaunch(random, name).run)
	}
	for range oneOf(random, 1, 1, 2, 3) {
		actions = append(actions, randomAction(random, oneOf(random, name, name, oneOf(random, faultNames...))))
	}
	return actions
}

func randomAction(random *rand.Rand, name string) faultAction {
	switch percent := random.IntN(100); {
	case percent < 58:
		return randomCommand(random, name).run
	case percent < 76:
		edit := oneOf(random, worktreeEdits...)
		return func(m *faultyMachine) { m.edit(name, edit) }
	case percent < 86:
		return randomKill(random, name)
	case percent < 90:
		return func(m *faultyMachine) { m.openPersonsSession() }
	case percent < 91:
		return func(m *faultyMachine) { m.openPersonsPane(name) }
	case percent < 93:
		pagesLeft := oneOf(random, 0, 0, 1, 2, 4)
		return func(m *faultyMachine) { m.fillDisk(pagesLeft) }
	}
	return (*faultyMachine).freeDisk
}

func randomKill(random *rand.Rand, name string) faultAction {
	signal := oneOf(random, syscall.SIGKILL, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGSTOP)
	signalAgent := func(m *faultyMachine) { m.signalAgent(name, signal) }
	serverSignal := oneOf(random, syscall.SIGKILL, syscall.SIGTERM)
	return oneOf(random, signalAgent, signalAgent, signalAgent,
		func(m *faultyMachine) { m.killSession(name) },
		func(m *faultyMachine) { m.endServer(serverSignal) },
	)
}

// faultCommand is a run of spawn, and what befalls it.
type faultCommand struct {
	verb      string
	args      []string
	stops     []string // the names that must be gone if it succeeds
	after     time.Duration
	interrupt func(m *faultyMachine, pid int) // may be nil
}

func randomCommand(random *rand.Rand, name string) faultCommand {
	c := randomVerb(random, name)
	// From 1 ms to 200 ms, with as many in each doubling, since verbs differ that much in length.
	c.after = time.Duration(math.Pow(200, random.Float64()) * float64(time.Millisecond)).Round(time.Microsecond)
	switch percent := random.IntN(100); {
	case percent < 25:
		c.interrupt = func(m *faultyMachine, pid int) { m.signal("spawn", pid, syscall.SIGKILL) }
	case percent < 35:
		c.interrupt = func(m *faultyMachine, pid int) { m.signal("spawn's process group", -pid, syscall.SIGKILL) }
	case percent < 45:
		kill := randomKill(random, name)
		c.interrupt = func(m *faultyMachine, _ int) { kill(m) }
	}
	return c
}

func randomLaunch(random *rand.Rand, name string) faultCommand {
	provider := "standin"
	if name == stubbornName {
		provider = "stubborn"
	}
	// The model puts the name in the agent's arguments, where the test finds it.
	args := []string{"--name", name, "--provider", provider, "--model", name}
	flags := oneOf(random, "", "", "--worktree", "--worktree", "--worktree", "--worktree --fresh")
	return faultCommand{verb: "launch", args: append(args, strings.Fields(flags)...)}
}

func randomVerb(random *rand.Rand, name string) faultCommand {
	if random.IntN(100) < 30 {
		return randomLaunch(random, name)
	}
	verb := func(args ...string) faultCommand { return faultCommand{verb: args[0], args: args} }
	stopping := func(names []string, args ...string) faultCommand {
		return faultCommand{verb: args[0], args: args, stops: names}
	}
	one := []string{name}
	listener := name
	if name == stubbornName { // it reads no keys
		listener = faultNames[0]
	}
	prompt := oneOf(random, "hello", "work 1s", "ask proceed?", "run sleep 1000 &", "exit 0", "exit 3")
	return oneOf(random,
		verb("send", "--timeout", "300ms", listener, prompt), verb("send", "--timeout", "300ms", listener, prompt),
		verb("restart", name), verb("restart", name), verb("restart", "--fresh", name), verb("restore"), verb("restore"), verb("ls"),
		stopping(one, "stop", name), stopping(one, "stop", name), stopping(faultNames, "stop", "--all"),
		stopping(one, "rm", name), stopping(one, "rm", "--stop", name),
		stopping(one, "rm", "--discard", name), stopping(one, "rm", "--stop", "--discard", name),
	)
}

// run accepts any refusal, since the checks are of what the command has left.
func (c faultCommand) run(m *faultyMachine) {
	m.note("spawn %s", strings.Join(c.args, " "))
	// A pipe would keep the test waiting for the children of a spawn that was killed.
	output, err := os.CreateTemp(m.Root, "output")
	testbed.Must(m.TB, err)
	defer output.Close()
	cmd := m.Command("spawn", c.args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = output, output, &syscall.SysProcAttr{Setpgid: true}
	testbed.Must(m.TB, cmd.Start())
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()

	started := time.Now()
	due, watch, hung := time.After(c.after), time.Tick(10*time.Millisecond), time.After(2*testbed.Patience)
	for running := true; running; {
		select {
		case <-done:
			running = false
		case <-watch:
			m.checkNoNameRunsTwice()
		case <-hung:
			m.TB.Fatalf("the command hangs:\n%s", m.Read(output.Name()))
		case <-due:
			if c.interrupt != nil {
				m.note("after %v:", c.after)
				c.interrupt(m, cmd.Process.Pid)
			}
		}
	}
	left := seeProcesses()
	said := m.Read(output.Name())
	m.note("  => %v in %v: %.400q", cmd.ProcessState, time.Since(started).Round(time.Millisecond), said)
	m.outcomes[fmt.Sprint(c.verb, " ", cmd.ProcessState.ExitCode())]++
	testbed.Omits(m.TB, said, "panic:", "DATA RACE")
	if cmd.ProcessState.Success() {
		m.checkGone(c.stops, left)
	}
}

// signal allows for a process that has just gone.
func (m *faultyMachine) signal(what string, pid int, signal syscall.Signal) {
	m.note("signal %d to %s (%d)", signal, what, pid)
	if err := syscall.Kill(pid, signal); !errors.Is(err, syscall.ESRCH) {
		testbed.Must(m.TB, err)
	}
}

func (m *faultyMachine) signalAgent(name string, signal syscall.Signal) {
	for _, p := range seeProcesses().agents(name) {
		m.signal(name, p.pid, signal)
	}
}

// endServer uses kill-server in place of SIGTERM.
func (m *faultyMachine) endServer(signal syscall.Signal) {
	asked := m.Run("tmux", "display-message", "-p", "#{pid}")
	if asked.Code != 0 || asked.Stdout == "" {
		return
	}
	server, alive := seeProcess(m.Number(asked.Stdout))
	if !alive {
		return
	}
	if signal == syscall.SIGKILL {
		m.signal("tmux", server.pid, signal)
	} else {
		m.note("tmux kill-server => %d", m.Run("tmux", "kill-server").Code)
	}
	testbed.Eventually(m.TB, "the tmux server to go", func() bool { return !server.alive() })
	m.bystanders = slices.DeleteFunc(m.bystanders, func(b bystander) bool { return b.session != "" })
}

func (m *faultyMachine) killSession(name string) {
	m.note("tmux kill-session %s => %d", name, m.Run("tmux", "kill-session", "-t", "="+name).Code)
	m.bystanders = slices.DeleteFunc(m.bystanders, func(b bystander) bool { return b.session == name })
}

// openPersonsSession gives it a name that tmux would also match to the agent a's, by its prefix.
func (m *faultyMachine) openPersonsSession() {
	const session = "a-person"
	m.openBystander(session, "new-session", "-s", session)
}

func (m *faultyMachine) openPersonsPane(name string) {
	m.openBystander(name, "split-window", "-t", "="+name+":")
}

// openBystander does nothing if tmux refuses, as it does when the session is not as the command needs it.
func (m *faultyMachine) openBystander(session string, command ...string) {
	opened := m.Run("tmux", append(command, "-d", "-P", "-F", "#{pane_pid}", "sleep", "1000000")...)
	if opened.Code == 0 && opened.Stdout != "" {
		m.addBystander(m.Number(opened.Stdout), session)
	}
}

func (m *faultyMachine) addBystander(pid int, session string) {
	m.note("a person starts process %d, in the session %q", pid, session)
	p, alive := seeProcess(pid)
	if !alive {
		m.TB.Fatalf("the person's process %d has died at once", pid)
	}
	m.bystanders = append(m.bystanders, bystander{p, session})
}

func (m *faultyMachine) fillDisk(pagesLeft int) {
	m.note("fill the disk, but for %d pages", pagesLeft)
	filler := m.Path("disk", "filler")
	if err := os.WriteFile(filler, make([]byte, faultDiskSize+1), 0o600); !errors.Is(err, syscall.ENOSPC) {
		m.TB.Fatalf("the disk did not fill: %v", err)
	}
	info, err := os.Stat(filler)
	testbed.Must(m.TB, err)
	testbed.Must(m.TB, os.Truncate(filler, max(0, info.Size()-int64(pagesLeft*os.Getpagesize()))))
}

func (m *faultyMachine) freeDisk() {
	if os.Remove(m.Path("disk", "filler")) == nil {
		m.note("free the disk")
	}
}

// worktreeEdit adds a line to a file, and then runs git.
type worktreeEdit struct {
	file string
	git  []string
}

var worktreeEdits = []worktreeEdit{
	{file: "tracked"},
	{file: "sub/new"},
	{file: "ignored.log"},
	{file: "staged", git: []string{"add staged"}},
	{file: "sub/tracked", git: []string{"update-index --assume-unchanged sub/tracked"}},
	{file: "sub/tracked", git: []string{"update-index --skip-worktree sub/tracked"}},
	{file: "tracked", git: []string{"add -A", "commit -qm work"}},
	{file: "committed", git: []string{"add -A", "commit -qm work"}},
	{file: "committed", git: []string{"checkout -q --detach", "add -A", "commit -qm detached"}},
}

func (m *faultyMachine) edit(name string, edit worktreeEdit) {
	// A git that a killed spawn has left may still be writing the checkout.
	testbed.Eventually(m.TB, "git to finish", func() bool { return !seeProcesses().include("git") })
	dir := filepath.Join(m.State(), "worktrees", name)
	if m.Read(filepath.Join(dir, ".git")) == "" {
		return
	}
	line := fmt.Sprintf("edit %d, in %s of %s", len(m.history), edit.file, name)
	if err := appendLine(filepath.Join(dir, edit.file), line); err != nil {
		m.note("no edit: %v", err)
		return
	}
	m.note("%s", line)
	m.edits = append(m.edits, line)
	for _, command := range edit.git {
		m.note("git %s => %d", command, m.In(dir).Run("git", strings.Fields(command)...).Code)
	}
}

// appendLine starts with a newline, since a full disk may have cut the last line short.
func appendLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n" + line + "\n")
	return errors.Join(err, file.Close())
}

// removeAll requires that no fault has left a name stuck.
func (m *faultyMachine) removeAll() {
	m.freeDisk()
	for _, status := range m.List() {
		m.Spawn("rm", "--stop", "--discard", status.Name).OK()
	}
	m.checkGone(faultNames, seeProcesses())
	testbed.Equal(m.TB, "agents left", len(m.List()), 0)
}
