// Package systemd writes spawn's user units, and speaks to the user's service manager.
package systemd

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strings"

	"github.com/coreos/go-systemd/v22/daemon"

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

// Scopes returns the commands to run tmux and the agent's pane under. A new tmux server then
// belongs to no instance, and the agent's children belong to its own. Before= has the unit
// stop first, so that the agent is asked politely before its scope is swept.
func Scopes(unit string) (server, pane []string) {
	run, err := exec.LookPath("systemd-run")
	if err != nil {
		run = "systemd-run" // the failure will name it
	}
	scope := func(options ...string) []string {
		return append(append([]string{run, "--user", "--scope", "--quiet", "--collect"}, options...), "--")
	}
	return scope("--description=tmux server for spawn"),
		scope("--description=agent of "+unit, "--property=BindsTo="+unit, "--property=Before="+unit, "--property=TimeoutStopSec=5")
}

// Notify sends lines such as READY=1 to the manager, if there is one.
func Notify(lines ...string) {
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.500s", plain.Line(line))
	}
	_, _ = daemon.SdNotify(false, strings.Join(lines, "\n")) // with nobody listening there is nothing to do
}

// Ctl runs systemctl on the user's manager.
func Ctl(args ...string) (string, error) {
	cmd := exec.Command("systemctl", append([]string{"--user"}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("this machine has no systemd; `spawn service run NAME` works under any other supervisor")
	} else if err != nil {
		err = fmt.Errorf("systemctl --user %s: %s (%w)", strings.Join(args, " "), strings.TrimSpace(stderr.String()), err)
	}
	return strings.TrimSpace(string(out)), err
}

// Busy reports whether a unit is running, or is about to run again.
func Busy(unit string) bool {
	if unit == "" {
		return false
	}
	state, _ := Ctl("is-active", unit)
	return state == "active" || state == "activating" || state == "reloading"
}

// Lingers reports whether the user's manager runs while they are logged out.
func Lingers() bool {
	current, err := user.Current()
	if err == nil {
		_, err = os.Stat("/var/lib/systemd/linger/" + current.Username)
	}
	return err == nil
}
