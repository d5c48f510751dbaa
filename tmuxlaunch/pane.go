package tmuxlaunch

import "context"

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
	Reports
	// Under is a command to run tmux under, in case the call starts the server.
	Under []string

	// These put the command elsewhere than in a session of its own. psmux has none of them.
	Reuse      *Pane // in this pane, which is dead
	Beside     *Pane // in a new window of this pane's session
	MayBeGuest bool  // in a new window, if a person's session has the Name
}

// Reports say how a pane is to report on itself.
type Reports struct {
	Mark string // letters and digits that tell this pane from any other
	// StatusFile gets a line when the pane dies, or its session is closed: see [ParseStatus].
	StatusFile string
	// Notify is a shell command that the server runs when the pane dies, and again two minutes later. The pane
	// stays until that closes it or fails, so that its output can be saved.
	Notify string
	// NotifyOnTitle also runs Notify when the digits in the pane's title change,
	// and again on each new title until AcknowledgeTitle.
	NotifyOnTitle bool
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
	ServerPID int  // of the server that answered, even if it has no such pane; 0 if that is not known
}

// Start makes the session. If the Owner's session outlived its command because
// somebody added panes to it, the command gets a new window there.
func (c Client) Start(ctx context.Context, s Server, session Session) (Started, error) {
	started, err := c.dialect(s).start(ctx, session)
	if err != nil {
		if version, tooOld := c.Version(ctx, s); version != "" && tooOld != nil {
			return started, tooOld
		}
	}
	return started, err
}

// Look answers queries about panes of one server, in their order and in one call.
func (c Client) Look(ctx context.Context, s Server, queries ...Query) ([]View, error) {
	return c.dialect(s).look(ctx, queries)
}

// Current returns the pane that the caller's environment names.
func (c Client) Current(ctx context.Context) (Pane, View, error) {
	server, err := c.Find()
	if err != nil {
		return Pane{}, View{}, err
	}
	return c.dialect(server).current(ctx)
}

// History returns the pane's scrollback and screen as plain text.
func (c Client) History(ctx context.Context, p Pane) (string, error) {
	return c.dialect(p.Server).history(ctx, p)
}

// Paste delivers text as one bracketed paste.
func (c Client) Paste(ctx context.Context, p Pane, text string) error {
	return c.dialect(p.Server).paste(ctx, p, text)
}

// Press sends keys, by tmux's names for them, to this pane alone.
func (c Client) Press(ctx context.Context, p Pane, keys ...string) error {
	return c.dialect(p.Server).press(ctx, p, keys)
}

// AcknowledgeTitle ends the notifications for the title that the pane has now.
func (c Client) AcknowledgeTitle(ctx context.Context, p Pane) error {
	return c.dialect(p.Server).acknowledgeTitle(ctx, p)
}

// Adopt has a pane of the user's report as one of spawn's does, and returns it with its mark.
// It leaves alone one that is spawn's already, or that the user keeps when it dies.
func (c Client) Adopt(ctx context.Context, p Pane, r Reports) (Pane, error) {
	return c.dialect(p.Server).adopt(ctx, p, r)
}

// Held is a pane that Hold was asked for.
type Held struct {
	Found   bool
	History string
}

// Hold makes panes of one server stay when they die, and report nothing, for a caller that
// is about to end them, and will then close, reuse or release each. It returns one Held for each.
func (c Client) Hold(ctx context.Context, panes []Pane, withHistory bool) ([]Held, error) {
	return c.dialect(panes[0].Server).hold(ctx, panes, withHistory)
}

// Release undoes Hold.
func (c Client) Release(ctx context.Context, p Pane) error {
	return c.dialect(p.Server).release(ctx, p)
}

// Close removes panes of one server, if they are still there.
func (c Client) Close(ctx context.Context, panes ...Pane) error {
	return c.dialect(panes[0].Server).close(ctx, panes...)
}

// Attachment is a command that shows a pane on the terminal that it is run on.
type Attachment struct {
	Path string
	Args []string
	Env  []string
	// Switches means that the caller is inside the pane's own server, so that the command
	// only switches the client, and returns at once.
	Switches bool
}

// Attachment returns the command for a pane.
func (c Client) Attachment(p Pane) Attachment {
	switches := c.Inside() && c.enclosingSocket() == p.Server.Socket
	attach := c.dialect(p.Server).attach(p, switches)
	env := c.env().With(attach.env...)
	if !switches {
		env = env.With("TMUX=") // tmux refuses to nest otherwise
	}
	return Attachment{Path: connection{c, p.Server}.program(), Args: attach.args, Env: env, Switches: switches}
}
