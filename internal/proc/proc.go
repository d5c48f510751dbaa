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
	return info, ok && info.ID == id
}

// Alive reports whether the process is.
func (id ID) Alive() bool {
	_, ok := id.Find()
	return ok
}

// Rebooted reports whether the machine has restarted since the process began.
func (id ID) Rebooted() bool {
	current, err := boot()
	return err == nil && id.Boot != current
}

// Lineage returns a process and then its ancestors, nearest first.
func Lineage(pid int) []Info {
	var lineage []Info
	info, ok := Get(pid)
	for ok {
		child := info
		lineage = append(lineage, child)
		// Windows keeps a dead parent's pid, which may be a younger process's by now.
		info, ok = Get(child.Parent)
		ok = ok && info.PID != child.PID && info.Start <= child.Start
	}
	return lineage
}

// Programs returns the names that a process goes by, without folders or extensions:
// its own and, under an interpreter, its script's.
func (i Info) Programs() []string {
	names := []string{Program(i.Name)}
	args := i.args()
	if len(args) > 0 {
		names = append(names, Program(args[0]))
	}
	if interpreter := names[len(names)-1]; len(args) > 1 && (interpreter == "node" || interpreter == "bun" || strings.HasSuffix(interpreter, "sh")) {
		names = append(names, Program(args[1]))
	}
	return names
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

// IsTmuxServer reports whether the process hosts sessions, which are not its starter's to end.
func (i Info) IsTmuxServer() bool {
	return i.Name == "tmux: server" || i.Name == "tmux" && i.Parent == 1 || Program(i.Name) == "psmux"
}
