// Package systemd writes spawn's user units, and speaks to the user's service manager.
package systemd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/child"
	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/plain"
)

// UnitVar is how the template tells `service run` which unit it is the main process of.
const UnitVar = "SPAWN_UNIT"

// Markers are the variables that tell a process that it is a unit's, which an agent is not.
var Markers = []string{
	UnitVar, "NOTIFY_SOCKET", "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID", "MANAGERPID", "MANAGERPIDFDID", "MAINPID",
	"LISTEN_PID", "LISTEN_FDS", "LISTEN_FDNAMES", "WATCHDOG_PID", "WATCHDOG_USEC", "MEMORY_PRESSURE_WATCH", "MEMORY_PRESSURE_WRITE",
}

// Unit returns the instance for an agent. A name needs no escaping.
func Unit(name string) string { return "spawn@" + name + ".service" }

// Manager is the user's service manager, as a caller with this environment reaches it.
type Manager struct{ Env environ.List }

// Scopes returns the commands to run tmux and the agent's pane under. A new tmux server then
// belongs to no instance, and the agent's children belong to its own. Before= has the unit
// stop first, so that the agent is asked politely before its scope is swept.
func (m Manager) Scopes(unit string) (server, pane []string) {
	return m.scope("--description=tmux server for spawn"),
		m.scope("--description=agent of "+unit, "--property=BindsTo="+unit, "--property=Before="+unit, "--property=TimeoutStopSec=5")
}

// OwnScope returns the command that takes a process out of the caller's unit, or nil if the caller has no manager to ask.
func (m Manager) OwnScope(description string) []string {
	runtime := m.Env.Get("XDG_RUNTIME_DIR")
	if _, err := os.Stat(filepath.Join(runtime, "systemd", "private")); runtime == "" || err != nil {
		return nil
	}
	return m.scope("--description=" + description)
}

func (m Manager) scope(options ...string) []string {
	run := cmp.Or(m.Env.Find("systemd-run"), "systemd-run") // the failure will name it
	return slices.Concat([]string{run, "--user", "--scope", "--quiet", "--collect"}, options, []string{"--"})
}

// Notify sends a line such as READY=1 to the manager that runs the caller, if one does. See sd_notify(3).
func (m Manager) Notify(line string) {
	socket, err := net.Dial("unixgram", m.Env.Get("NOTIFY_SOCKET"))
	if err != nil {
		return // nobody is listening
	}
	_, _ = fmt.Fprintf(socket, "%.500s", plain.Line(line))
	_ = socket.Close()
}

// Ctl runs systemctl.
func (m Manager) Ctl(ctx context.Context, args ...string) (string, error) {
	program := m.Env.Find("systemctl")
	if program == "" {
		return "", errors.New("this machine has no systemd; `spawn service run NAME` works under any other supervisor")
	}
	out, err := child.Command{Path: program, Args: append([]string{"--user"}, args...), Env: m.Env}.Run(ctx)
	if err != nil {
		err = fmt.Errorf("systemctl --user %s: %s (%w)", strings.Join(args, " "), out.Stderr, err)
	}
	return strings.TrimSpace(out.Stdout), err
}

// Busy reports whether a unit is running, or is about to run again.
func (m Manager) Busy(ctx context.Context, unit string) bool {
	if unit == "" {
		return false
	}
	state, _ := m.Ctl(ctx, "is-active", unit)
	return state == "active" || state == "activating" || state == "reloading"
}

// Start returns once the unit has said that it is up, or with the reason that it gave for failing.
func (m Manager) Start(ctx context.Context, unit string) error {
	_, err := m.Ctl(ctx, "start", unit)
	if err == nil {
		return nil
	}
	if reason, _ := m.Ctl(ctx, "show", "--value", "--property=StatusText", unit); reason != "" {
		err = errors.New(reason)
	}
	return fmt.Errorf("%s did not start: %w\nSee `journalctl --user -u %[1]s`", unit, err)
}

// Files returns where an agent's units go. That is the manager's own config folder, since the caller's XDG_CONFIG_HOME may not be its.
func (m Manager) Files(ctx context.Context, p paths.Paths, name string) Files {
	home := p.ConfigHome
	if standard := filepath.Join(p.Home, ".config"); home != standard {
		if searched, err := m.Ctl(ctx, "show", "--value", "--property=UnitPath"); err == nil && !strings.Contains(searched, home) {
			home = standard
		}
	}
	dir := filepath.Join(home, "systemd", "user")
	return Files{Template: filepath.Join(dir, Unit("")), DropIn: filepath.Join(dir, Unit(name)+".d", "spawn.conf")}
}

// Lingers reports whether the user's manager runs while they are logged out.
func Lingers() bool {
	current, err := user.Current()
	if err == nil {
		_, err = os.Stat("/var/lib/systemd/linger/" + current.Username)
	}
	return err == nil
}
