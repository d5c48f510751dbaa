package membrane

// Spec is a membrane's data, and also the format of a YAML manifest.
type Spec struct {
	// Name is the provider's name: lower-case letters, digits and "-".
	Name string `json:"name,omitempty" yaml:"name"`
	// Binary is the CLI's name on PATH, or its absolute path.
	Binary string `json:"binary" yaml:"binary"`
	// InstallDirs are folders under the user's home to try after PATH.
	InstallDirs []string `json:"install_dirs,omitempty" yaml:"install_dirs"`
	// Install tells a user how to get the CLI.
	Install string `json:"install,omitempty" yaml:"install"`
	// Shell marks a provider that runs any command, and is not itself an agent.
	Shell bool `json:"shell,omitempty" yaml:"shell"`

	Args Args `json:"args,omitzero" yaml:"args"`
	// Modes gives the arguments for each mode that the CLI has.
	Modes map[Mode][]string `json:"modes,omitempty" yaml:"modes"`
	// Sandboxes gives the arguments for each value of a cell's sandbox key.
	Sandboxes map[string][]string `json:"sandboxes,omitempty" yaml:"sandboxes"`
	// ConversationFlags are the CLI's flags that pick a conversation. A named launch refuses them.
	ConversationFlags []string `json:"conversation_flags,omitempty" yaml:"conversation_flags"`
	// NoAsk lists every way to skip or loosen the CLI's questions.
	NoAsk []Loosener `json:"no_ask,omitempty" yaml:"no_ask"`

	// Billing names the key and endpoint variables that auth: subscription withholds. "*" is a wildcard.
	Billing []string `json:"billing,omitempty" yaml:"billing"`
	// Markers name the variables that the CLI sets for its tool calls. They show that
	// a caller is an agent, and no launch passes them on.
	Markers []string `json:"markers,omitempty" yaml:"markers"`
	// Companions are NAME=value entries that it also sets, but that users set too.
	// They are removed only beside a marker.
	Companions []string `json:"companions,omitempty" yaml:"companions"`
	// Daemon describes a server that the CLI's sessions share. Stopping the agent under which it started spares it, and its jobs.
	Daemon Daemon `json:"daemon,omitzero" yaml:"daemon"`

	Store Store `json:"store,omitzero" yaml:"store"`
	// Rules read the agent's state. The first that matches decides.
	Rules []Rule `json:"rules,omitempty" yaml:"rules"`
	Input Input  `json:"input,omitzero" yaml:"input"`
}

// Args are argument templates, in the order in which they are used. The user's own
// arguments go before Prompt. {id}, {name}, {dir}, {model}, {starter} and {prompt}
// are replaced inside an argument; no shell is involved.
type Args struct {
	// New starts a conversation under an id that spawn has chosen.
	New []string `json:"new,omitempty" yaml:"new"`
	// Resume continues the conversation with that id.
	Resume []string `json:"resume,omitempty" yaml:"resume"`
	// Always is part of every launch.
	Always []string `json:"always,omitempty" yaml:"always"`
	// Name shows the agent's name in the CLI.
	Name []string `json:"name,omitempty" yaml:"name"`
	// Model picks the model.
	Model []string `json:"model,omitempty" yaml:"model"`
	// Starter gives standing instructions. Without it, they lead the first prompt.
	Starter []string `json:"starter,omitempty" yaml:"starter"`
	// StarterChanged makes a resumed conversation take new standing instructions.
	StarterChanged []string `json:"starter_changed,omitempty" yaml:"starter_changed"`
	// Prompt gives the first prompt, and leaves the CLI interactive.
	Prompt []string `json:"prompt,omitempty" yaml:"prompt"`
}

// Daemon says how to recognise a CLI's shared server, and the jobs that it runs.
type Daemon struct {
	// Args has a list for each kind of process that the server has. A process of the CLI that was given all the arguments of one list is one.
	Args [][]string `json:"args,omitempty" yaml:"args"`
	// Markers name the variables that the server sets for its jobs, and that an agent in a terminal lacks.
	Markers []string `json:"markers,omitempty" yaml:"markers"`
}

// Store says where a CLI keeps its conversations.
type Store struct {
	// Env is the variable that moves the CLI's own folder.
	Env string `json:"env,omitempty" yaml:"env"`
	// Home is that folder otherwise, under the user's home.
	Home string `json:"home,omitempty" yaml:"home"`
	// Transcript is a path under it, with {id} and "*", that exists if the conversation can be resumed.
	// {id8} is the id's first eight characters.
	Transcript string `json:"transcript,omitempty" yaml:"transcript"`
	// Elsewhere lists more such paths, to try after it.
	Elsewhere []string `json:"elsewhere,omitempty" yaml:"elsewhere"`
	// Message and Rewind are for a CLI that cannot resume a transcript in which no message stands, and may delete it.
	// Message is a regular expression for a line that holds a message, whose first group is the message's id.
	Message string `json:"message,omitempty" yaml:"message"`
	// Rewind is one for a line that takes back the message with that id, and all after it.
	Rewind string `json:"rewind,omitempty" yaml:"rewind"`
	// Portable means that the CLI resumes a conversation in the folder that it is given, wherever that began.
	Portable bool `json:"portable,omitempty" yaml:"portable"`
	// InTitle means that the terminal's title names the conversation, so that
	// Observe should be called whenever the digits in it change.
	InTitle bool `json:"in_title,omitempty" yaml:"in_title"`
}

// Input describes the box that a person types prompts into.
type Input struct {
	// Box is a regular expression whose last match on the screen is the box, and
	// whose first group is the text in it. Dim and italic hints read as spaces.
	Box string `json:"box,omitempty" yaml:"box"`
	// SettleMS is how many milliseconds Enter must follow a paste by, for a CLI that would take it as part of it.
	SettleMS int `json:"settle_ms,omitempty" yaml:"settle_ms"`
	// Queues declares that the CLI takes a prompt in mid-turn, and that a paste
	// followed by Enter cannot answer a dialog. send --steer needs it.
	Queues bool `json:"queues,omitempty" yaml:"queues"`
	// Immediate declares that no idle rule matches from the moment that a prompt leaves the box until its turn
	// is over, as in a REPL. A turn that was too short to be seen then counts as done.
	Immediate bool `json:"immediate,omitempty" yaml:"immediate"`
	// Interrupt holds the keys, by tmux's names, that end a running turn. send --interrupt needs them.
	Interrupt []string `json:"interrupt,omitempty" yaml:"interrupt"`
	// Clear holds the keys that empty the box. spawn presses them only over text that it put there itself.
	Clear []string `json:"clear,omitempty" yaml:"clear"`
	// Folded is a regular expression for what the box shows in place of a long paste.
	Folded string `json:"folded,omitempty" yaml:"folded"`
}
