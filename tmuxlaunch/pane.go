package tmuxlaunch

import (
	"os"
	"os/exec"
)

// Pane addresses one pane. Ids start again with each server, so every operation
// also checks the pane's process and mark, and touches no pane that differs.
type Pane struct {
	Server  Server `json:"server"`
	Session string `json:"session"` // its name when the pane was made
	ID      string `json:"id"`
	PID     int    `json:"pid"`
	Mark    string `json:"mark,omitempty"`
}

// Session is a command to start in a detached session.
type Session struct {
	Name    string
	Dir     string
	Command []string // run without a shell; tmux adds Mark as a last argument
	Owner   string   // letters and digits; a session made with another Owner is left alone
	Mark    string   // letters and digits that tell this pane from any other

	// Notify is a shell command that the server runs when the pane dies. The pane
	// stays until that closes it, so that its status and output can be saved.
	Notify string
	// StatusFile gets the Mark and the exit status if Notify fails, and the pane then closes.
	StatusFile string
	// NotifyOnTitle also runs Notify when the digits in the pane's title change,
	// and again on each new title until AcknowledgeTitle.
	NotifyOnTitle bool
	// Under is a command to run tmux under, in case the call starts the server.
	Under []string
}

// Started is a pane that Start has made.
type Started struct {
	Pane      Pane
	ServerPID int
	Notes     []string // what the user should know
}

// Query asks Look about one pane.
type Query struct {
	Pane   Pane
	Screen bool  // capture the screen too,
	Quiet  int64 // unless it is as it was in an earlier View with this Quiet
}

// View is a pane at one moment.
type View struct {
	Found     bool
	Dead      bool
	ExitCode  *int // of a dead pane, once tmux knows; 128+N for signal N
	Title     string
	Quiet     int64 // stays the same until the pane prints; 0 if it has just done so
	Captured  bool
	Screen    string // with the escape sequences for its styles
	TTY       string
	Attached  bool // a client is attached to its session
	ServerPID int
}

// Start makes the session. If the Owner's session outlived its command because
// somebody added panes to it, the command gets a new window there.
func (s Server) Start(session Session) (Started, error) {
	started, err := s.dialect().start(session)
	if err != nil {
		if version, tooOld := s.Version(); version != "" && tooOld != nil {
			return started, tooOld
		}
	}
	return started, err
}

// Look answers queries about panes of this server, in their order and in one call.
func (s Server) Look(queries ...Query) ([]View, error) { return s.dialect().look(queries) }

// Current returns the pane that this process's environment names.
func (s Server) Current() (Pane, View, error) { return s.dialect().current() }

// History returns the pane's scrollback and screen as plain text.
func (p Pane) History() (string, error) { return p.Server.dialect().history(p) }

// Paste delivers text as one bracketed paste.
func (p Pane) Paste(text string) error { return p.Server.dialect().paste(p, text) }

// Press sends keys, by tmux's names for them, to this pane alone.
func (p Pane) Press(keys ...string) error { return p.Server.dialect().press(p, keys) }

// AcknowledgeTitle ends the notifications for the title that the pane has now.
func (p Pane) AcknowledgeTitle() error { return p.Server.dialect().acknowledgeTitle(p) }

// Close removes the pane, if it is still there.
func (p Pane) Close() error { return p.Server.dialect().close(p) }

// AttachCommand returns the command that shows the pane on this terminal. Inside
// the pane's own server it switches the client and returns at once.
func (p Pane) AttachCommand() (cmd *exec.Cmd, switches bool) {
	switches = os.Getenv("TMUX") != "" && enclosingSocket() == p.Server.Socket
	c := p.Server.dialect().attach(p, switches)
	cmd = exec.Command(p.Server.program(), c.args...)
	if cmd.Env = append(os.Environ(), c.env...); !switches {
		cmd.Env = append(cmd.Env, "TMUX=") // tmux refuses to nest otherwise
	}
	return cmd, switches
}
