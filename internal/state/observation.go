package state

import (
	"time"

	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

// Observation is all that could be seen of one run at one moment.
type Observation struct {
	Process ProcessEvidence
	Tmux    TmuxEvidence
	CLI     CLIEvidence
	// Abandoned has the numbers of the queued prompts whose senders have gone.
	Abandoned []int
	// Stuck is the number of the next prompt, if its sender is suspended.
	Stuck int
}

// ProcessEvidence is what the system says of the agent's process. If it is not alive, and the caller is not blind, it is gone.
type ProcessEvidence struct {
	Alive     bool
	Suspended bool
	Age       time.Duration // by a clock that nobody sets; 0 if that is not known
	Rebooted  bool          // its machine or its container has gone down since the run began
	Blind     string        // why this caller could not see it even if it were alive

	LeftStatus    *int // the exit code that the run left in a file
	SessionClosed bool // somebody closed its session, on a server that went on answering
}

// TmuxEvidence is what the agent's tmux server says of its pane.
type TmuxEvidence struct {
	ServerAlive bool
	Problem     string // why the server gave no answer; empty if it gave one
	OtherServer bool   // another one has its socket
	View        tmuxlaunch.View
}

// CLIEvidence is what the membrane makes of the agent's signal, screen and transcript.
type CLIEvidence struct {
	Traits  Traits
	Problem string // why the membrane could not be loaded, or could not read the signal
	Signal  membrane.Signal
	Inner   proc.ID // the process whose status file that is, if it is one
	Screen  engine.Screen
	Reading engine.Reading
	Draft   string // in its box; read only while it is idle in a turn

	// These are of the conversation that the signal names, else of the one on record.
	Transcript string
	HasPrompt  bool
	Unread     error               // why the transcript could not be read
	Passage    *transcript.Passage // what the ledger has not taken yet; nil if that could not be read
}

// Traits are what a provider can do.
type Traits struct {
	Loaded   bool // if not, nothing is known of the rest
	HasRules bool
	Reads    bool // transcripts
	TakesID  bool // a new conversation starts under an id of spawn's choosing
	// Immediate means that to be idle after a prompt is to have done it: the membrane says so, or has no other sign.
	Immediate bool
	Input     membrane.Input
}

// Ruleless reports that the provider is known never to show a state, as a shell does not.
func (t Traits) Ruleless() bool { return t.Loaded && !t.HasRules }
