// Package caller is whoever asked spawn to do something, as a value. [Capture] is the one place
// that reads the process's own environment, folder, ancestry and terminal.
package caller

import (
	"os"
	"path/filepath"

	"golang.org/x/term"

	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/proc"
)

// Caller is all that spawn knows of where a request came from.
type Caller struct {
	Env      environ.List
	Dir      string      // empty if it has been deleted
	Self     string      // spawn's executable, by a path that outlasts an upgrade if there is one
	Lineage  []proc.Info // the calling process, and then its ancestors
	Terminal Terminal
	Origin   Origin
}

// Terminal is the caller's, if it has one.
type Terminal struct {
	Input  bool   // stdin is one
	Output bool   // stdout is one
	Device uint64 // stdin's number, where the system has such a thing
	Legacy bool   // it is a Windows console outside Windows Terminal
}

// Interactive reports whether the caller could be shown an agent, and type to it.
func (t Terminal) Interactive() bool { return t.Input && t.Output }

// Origin is set for a request that another host's spawn has passed on.
type Origin struct {
	Host  string  // the name that it knows this machine by
	Agent bool    // an agent that asks is behind the request
	By    fate.By // what the journal is to call whoever is
}

// Capture returns this process as a caller.
func Capture() Caller {
	dir, _ := os.Getwd()
	self, _ := os.Executable() // without it a launch fails, and says so
	env := os.Environ()
	if len(os.Args) > 0 {
		self = stablePath(self, os.Args[0], dir, env)
	}
	return Caller{
		Env: env, Dir: dir, Self: self, Lineage: proc.Lineage(os.Getpid()),
		Terminal: Terminal{
			Input: term.IsTerminal(int(os.Stdin.Fd())), Output: term.IsTerminal(int(os.Stdout.Fd())),
			Device: device(os.Stdin.Stat()), Legacy: inLegacyConsole(),
		},
	}
}

// Process returns the calling process, which is the zero ID if the system did not show it.
func (c Caller) Process() proc.ID {
	if len(c.Lineage) == 0 {
		return proc.ID{}
	}
	return c.Lineage[0].ID
}

// Here returns the caller's folder.
func (c Caller) Here() (string, error) {
	if c.Dir == "" {
		return "", fault.New(fault.Usage, "the current folder is gone; give one with --cwd")
	}
	return c.Dir, nil
}

// Abs returns a path as the caller means it.
func (c Caller) Abs(path string) (string, error) {
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	here, err := c.Here()
	if err != nil {
		return "", err
	}
	return resolve(here, path), nil
}

// Reads reports whether keys sent to a terminal device would reach the caller's stdin, and not, say, an editor that it runs in.
func (t Terminal) Reads(devicePath string) bool {
	return devicePath == "" || t.Device != 0 && t.Device == device(os.Stat(devicePath))
}
