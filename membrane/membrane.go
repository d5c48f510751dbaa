// Package membrane is what spawn knows about one agent CLI, and all that the author
// of a provider must read.
//
// Most of a membrane is data, a [Spec]. Embed [Base], which acts on that data, and
// override only the methods for which your CLI needs code:
//
//	type Mine struct{ membrane.Base }
//
// Every argument and result here is a plain value, so that the same membrane
// works in spawn's own process and as a plugin.
package membrane

import (
	"errors"
	"time"
)

// Membrane adapts one agent CLI.
type Membrane interface {
	// Describe returns the membrane's data.
	Describe() Spec
	// Plan turns a request into a command. A dry run calls it too, so it must change
	// nothing. A setting that the CLI cannot honour is an error, never dropped.
	Plan(Request) (Plan, error)
	// PreLaunch picks the route, and changes nothing.
	PreLaunch(Situation) (Route, error)
	// NewConversation returns the id for a conversation that is about to start,
	// or "" if only the CLI can choose one. A dry run does not call it.
	NewConversation(Workspace) (string, error)
	// Locate returns the path of a conversation's transcript, or "" if the CLI could
	// not resume it. The error is [errors.ErrUnsupported] if there is no way to tell.
	Locate(Conversation) (string, error)
	// Observe reads the CLI's own signal about a process. A membrane that overrides it lists [CanObserve].
	Observe(Process) (Signal, error)
	// Read returns the events of a transcript from a byte offset on. A membrane that
	// overrides it lists [CanRead]. [ReadLines] does the work for a file of lines.
	Read(path string, from int64) (Page, error)
	// Trace searches the CLI's store for the conversations that a run may have been in, its last
	// known one included, or returns [errors.ErrUnsupported]. Its time must not grow with the whole store.
	Trace(Run) ([]Visit, error)
	// Holders returns the processes that have a conversation open, or [errors.ErrUnsupported].
	Holders(Conversation) ([]Holder, error)
}

// ErrSetting marks a request that the CLI cannot honour.
var ErrSetting = errors.New("unsupported setting")

// Mode says whether an agent asks before it acts. Empty leaves that to the agent.
type Mode string

// The modes.
const (
	Ask   Mode = "ask"
	NoAsk Mode = "no-ask"
)

// Request is one launch, as the user's settings describe it.
type Request struct {
	Name    string // empty for an unnamed launch
	Dir     string
	Model   string
	Effort  string
	Mode    Mode
	Sandbox string
	Args    []string // the user's own
	Prompt  string   // the first prompt

	Starter        string // standing instructions
	StarterChanged bool   // they differ from those that the conversation began with

	Conversation string // its id, if known
	Resume       bool

	// Hook is a POSIX shell command that tells spawn which conversation the agent is in.
	// It reads JSON, by the Spec's [HookFields]. It is empty for an unnamed launch.
	Hook string
	// FilesDir is where the host will write the plan's Files.
	FilesDir string
	// Spawn is spawn's own executable.
	Spawn string
}

// Plan is a launch as a plain value. It is made once, and every route executes it.
type Plan struct {
	Binary string
	Args   []string
	// Env holds NAME=value entries. A membrane lists only what it adds; the host then
	// puts the launcher's environment under that, so no membrane sees the user's keys.
	Env []string
	Dir string
	// Files are what the CLI needs on disk, by slash-separated path under the request's FilesDir.
	Files map[string]string
}

// Workspace is what a membrane needs to run its CLI just as the agent will run.
type Workspace struct {
	Binary string
	Dir    string
	Env    []string
}

// Conversation says which conversation to find.
type Conversation struct {
	ID   string
	Home string // the CLI's own folder
	Dir  string // the agent's folder
	// FilesDir is as a [Request] has it.
	FilesDir string
	// Expected means that it should exist, so that a slow search is worth making.
	Expected bool
	// Parent is set for a sub-agent, whose ID is a Delegated event's. It is the transcript that has that event.
	Parent string
}

// Process is an agent to observe.
type Process struct {
	PID     int
	Started time.Time // anything older under this PID is about another process
	Ended   bool      // the last look: report the conversation that it ended in, if that is known
	Home    string    // the CLI's own folder
	Title   string    // the terminal's title, if it has one
	// Conversation is the one that it was last known to be in, which may spare a search.
	Conversation string
}

// Signal is what a CLI says of itself. Any field may be empty.
type Signal struct {
	Status       string // in the CLI's own words, for a [Rule] to match
	Detail       string
	Conversation string
	File         string // a file that changes when the status does, so that a wait can sleep on it
	// Prompt is for a process that has ended, of a CLI that stores a prompt before its transcript shows it: the last that a resume would send.
	Prompt string
}
