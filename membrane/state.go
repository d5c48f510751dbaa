package membrane

// State is what an agent is doing.
type State string

// A Rule gives one of the first five. The host decides the rest.
const (
	Starting State = "starting"
	Idle     State = "idle"
	Working  State = "working"
	Blocked  State = "blocked"
	Unknown  State = "unknown"
	Exited   State = "exited"  // it ended by itself
	Stopped  State = "stopped" // spawn stopped it
	Lost     State = "lost"    // it went with its tmux server or its machine
)

// States lists every state.
var States = []State{Starting, Idle, Working, Blocked, Unknown, Exited, Stopped, Lost}

// Over reports that the agent is no longer running.
func (s State) Over() bool { return s == Exited || s == Stopped || s == Lost }

// Rule gives a state when all of its conditions hold. They are regular expressions.
// Tie a screen rule to the bottom of the screen, where a conversation's text cannot be.
type Rule struct {
	State State `json:"state" yaml:"state"`
	// Status matches the status that Observe gives, which is empty if there is none.
	Status string `json:"status,omitempty" yaml:"status"`
	// Title matches the terminal's title.
	Title string `json:"title,omitempty" yaml:"title"`
	// Screen matches the screen; "^" and "$" are the ends of a line, and `\z` is the end of the last.
	Screen string `json:"screen,omitempty" yaml:"screen"`
	// Lines limits Screen to so many lines from the bottom, not counting blank ones.
	Lines int `json:"lines,omitempty" yaml:"lines"`
	// Detail says what a blocked agent asks, with $1 or ${name} for Screen's groups.
	// Without it, the detail is Observe's, else the text that Screen matched.
	Detail string `json:"detail,omitempty" yaml:"detail"`
	// Yes holds the keys, by tmux's names, that allow this once and never "always". Groups work here too.
	Yes []string `json:"yes,omitempty" yaml:"yes"`
	// No holds the keys that refuse.
	No []string `json:"no,omitempty" yaml:"no"`
}
