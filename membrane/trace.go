package membrane

import "time"

// Run is a process whose changes of conversation spawn may have missed.
type Run struct {
	Name string
	Env  []string // NAME=value entries that spawn set, and that together are this name's alone
	Home string   // the CLI's own folder
	Dir  string

	Started time.Time
	Ended   time.Time // it was over by then, and maybe long before

	Conversation string   // the last that it was seen in, or ""
	Earlier      []string // those that it was seen in before that, oldest first
}

// Visit is a conversation that was in use during a run.
type Visit struct {
	Conversation string
	At           time.Time // its latest use
	Certainty    Certainty
}

// Certainty is how well the store ties a visit to the run. One that it ties to another process is left out.
type Certainty string

// The certainties. spawn resumes only the first.
const (
	Proven   Certainty = "proven"
	Likely   Certainty = "likely"   // a launch refuses, and names it
	Possible Certainty = "possible" // so it does for this, but only if the run's hook has failed
)

// Holder is a process that the CLI lists as having a conversation open. The host checks that it is alive.
type Holder struct {
	PID   int       // 0 if a live process is known to hold it, but not which
	Since time.Time // a process that began after this has only inherited the pid
}
