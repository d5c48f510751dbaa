// Package proc identifies processes, so that a pid that the system has reused is never taken for an agent.
package proc

import (
	"path/filepath"
	"strings"
)

// ID names one process for all time.
type ID struct {
	PID   int    `json:"pid"`
	Start uint64 `json:"start"` // in the system's own units
	Boot  string `json:"boot,omitempty"`
}

// Info is a process that is alive. A zombie is not.
type Info struct {
	ID
	Parent    int
	Session   int // 0 where the system does not say
	Name      string
	Suspended bool // as by Ctrl-Z
}

// Find returns the process if it is still alive.
func (id ID) Find() (Info, bool) {
	info, ok := Get(id.PID)
	return info, ok && info.Is(id)
}

// Is reports whether two IDs name one process. Either lacks its boot if the system, as in a sandbox on macOS, would not show that.
func (id ID) Is(other ID) bool {
	return id.PID == other.PID && id.Start == other.Start && (id.Boot == other.Boot || id.Boot == "" || other.Boot == "")
}

// Alive reports whether the process is.
func (id ID) Alive() bool {
	_, ok := id.Find()
	return ok
}

// Rebooted reports whether the machine has restarted since the process began.
func (id ID) Rebooted() bool {
	current, err := boot()
	return err == nil && id.ofOtherBoot(current)
}

// ofOtherBoot goes by the start time for a process that was recorded while the boot was hidden.
func (id ID) ofOtherBoot(current string) bool {
	if id.Boot == "" && id.PID != 0 {
		return id.startedBeforeBoot() && !id.Alive() // setting the clock moves the time of the boot
	}
	return id.Boot != current
}

// Lineage returns a process and then its ancestors, nearest first.
func Lineage(pid int) []Info {
	var lineage []Info
	info, ok := Get(pid)
	for ok {
		child := info
		lineage = append(lineage, child)
		info, ok = Get(child.Parent)
		ok = ok && info.isParentOf(child)
	}
	return lineage
}

// isParentOf allows for Windows, which keeps a dead parent's pid when that may be a younger process's.
func (i Info) isParentOf(child Info) bool {
	return i.PID == child.Parent && i.PID != child.PID && i.Start <= child.Start
}

// Programs returns the names that a process goes by, without folders or extensions:
// its own and, under an interpreter, its script's.
func (i Info) Programs() []string {
	names := []string{Program(i.Name)}
	for _, path := range programPaths(i.args()) {
		names = append(names, Program(path))
	}
	return names
}

// programPaths returns the first of a process's arguments and, under an interpreter, its script.
func programPaths(args []string) []string {
	if len(args) < 2 {
		return args
	}
	if program := Program(args[0]); program == "node" || program == "bun" || strings.HasSuffix(program, "sh") {
		return args[:2]
	}
	return args[:1]
}

// Program returns a path's last element, without the extension of an executable or a script.
func Program(path string) string {
	name := filepath.Base(path)
	switch ext := filepath.Ext(name); strings.ToLower(ext) {
	case ".exe", ".cmd", ".js":
		return strings.TrimSuffix(name, ext)
	}
	return name
}
