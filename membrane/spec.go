package membrane

import (
	"slices"
	"strings"
)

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

	// Stateless marks a program that has no conversation to come back to, such as a REPL. It restarts without --fresh.
	Stateless bool `json:"stateless,omitempty" yaml:"stateless"`
	// Can lists what the membrane's own code does, beyond what its data gives.
	Can []Ability `json:"can,omitempty" yaml:"can"`

	Args Args `json:"args,omitzero" yaml:"args"`
	// Env holds variables for a named launch.
	Env []Variable `json:"env,omitempty" yaml:"env"`
	// Files holds what a named launch needs on disk, by slash-separated path under {files}. Each is a template.
	// One that has {starter} gives the standing instructions, in place of Args.Starter.
	Files map[string]string `json:"files,omitempty" yaml:"files"`
	// Modes gives the arguments for each mode that the CLI has.
	Modes map[Mode][]string `json:"modes,omitempty" yaml:"modes"`
	// Sandboxes gives the arguments for each value of a cell's sandbox key.
	Sandboxes map[string][]string `json:"sandboxes,omitempty" yaml:"sandboxes"`
	// Subcommands are the words that the CLI would run as such, even in the place of a first prompt. There they get a space in front.
	Subcommands []string `json:"subcommands,omitempty" yaml:"subcommands"`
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
	// Hook says what is where in the JSON that {hook} is given.
	Hook HookFields `json:"hook,omitzero" yaml:"hook"`
	// Status is a file in which the CLI says what it is doing.
	Status StatusFile `json:"status,omitzero" yaml:"status"`
	// Transcript says how to read the file that Store names.
	Transcript Transcript `json:"transcript,omitzero" yaml:"transcript"`
	// Rules read the agent's state. The first that matches decides.
	Rules []Rule `json:"rules,omitempty" yaml:"rules"`
	Input Input  `json:"input,omitzero" yaml:"input"`
}

// Ability is a method that a membrane has code for, and that the host would not otherwise call.
type Ability string

// The abilities.
const (
	CanRead    Ability = "read"
	CanObserve Ability = "observe"
)

// Reads reports whether the membrane can read transcripts.
func (s Spec) Reads() bool { return len(s.Transcript.Rules) > 0 || slices.Contains(s.Can, CanRead) }

// StarterInFiles reports that one of the Files holds the standing instructions. Each launch writes it anew.
func (s Spec) StarterInFiles() bool {
	for _, template := range s.Files {
		if strings.Contains(template, "{starter}") || strings.Contains(template, "{starter:json}") {
			return true
		}
	}
	return false
}

// Observes reports whether the membrane has a signal of the CLI's own to read.
func (s Spec) Observes() bool { return s.Status.File != "" || slices.Contains(s.Can, CanObserve) }

// Args are argument templates, in the order in which they are used. The user's own arguments
// go before Prompt. A [Placeholder] is replaced inside an argument; no shell is involved.
type Args struct {
	// Create is not part of a launch. The CLI is run with it beforehand, and prints the id of a new conversation, for New.
	Create []string `json:"create,omitempty" yaml:"create"`
	// New starts a conversation under an id that spawn has chosen.
	New []string `json:"new,omitempty" yaml:"new"`
	// Resume continues the conversation with that id.
	Resume []string `json:"resume,omitempty" yaml:"resume"`
	// Find is not part of a launch. Before a resume the CLI is run with it, and fails if it has no conversation with that id.
	Find []string `json:"find,omitempty" yaml:"find"`
	// Always is part of every launch.
	Always []string `json:"always,omitempty" yaml:"always"`
	// Name shows the agent's name in the CLI.
	Name []string `json:"name,omitempty" yaml:"name"`
	// Model picks the model.
	Model []string `json:"model,omitempty" yaml:"model"`
	// Effort says how hard the model is to think.
	Effort []string `json:"effort,omitempty" yaml:"effort"`
	// Starter gives standing instructions. Without it, they lead the first prompt.
	Starter []string `json:"starter,omitempty" yaml:"starter"`
	// StarterChanged makes a resumed conversation take new standing instructions.
	StarterChanged []string `json:"starter_changed,omitempty" yaml:"starter_changed"`
	// Hooked is part of a named launch, and loads its hook or files.
	Hooked []string `json:"hooked,omitempty" yaml:"hooked"`
	// Prompt gives the first prompt, and leaves the CLI interactive.
	Prompt []string `json:"prompt,omitempty" yaml:"prompt"`
	// ResumePrompt takes the place of Prompt on a resume, for a CLI that needs another form there.
	ResumePrompt []string `json:"resume_prompt,omitempty" yaml:"resume_prompt"`
}

// prompt returns the template that gives a launch its first prompt.
func (a Args) prompt(resume bool) []string {
	if resume && len(a.ResumePrompt) > 0 {
		return a.ResumePrompt
	}
	return a.Prompt
}

// Variable is one that a named launch sets.
type Variable struct {
	Name string `json:"name" yaml:"name"`
	// Value is a template.
	Value string `json:"value" yaml:"value"`
	// Merge says how Value is added to the one that the user has. With none, it takes its place.
	Merge Merge `json:"merge,omitempty" yaml:"merge"`
}

// Merge is a way to add to a variable that holds config.
type Merge string

// The ways.
const (
	MergeJSON  Merge = "json"  // objects are merged, lists are joined, and in all else Value wins
	MergeWords Merge = "words" // after a space
	MergePaths Merge = "paths" // after the system's separator, as in PATH
	// MergeNever is for a variable that has room for one value only. A named launch is refused while the user has another.
	MergeNever Merge = "never"
)

// HookFields are, but for Sole, JSON paths into a hook's payload. One that is empty has the default that its comment gives.
type HookFields struct {
	// Conversation is the id of the one that the agent is in: session_id.
	Conversation string `json:"conversation,omitempty" yaml:"conversation"`
	// Transcript is the absolute path of its transcript: transcript_path.
	Transcript string `json:"transcript,omitempty" yaml:"transcript"`
	// Prompt has a value when the agent is taking one up: prompt.
	Prompt string `json:"prompt,omitempty" yaml:"prompt"`
	// Status is for rules to match, until the next payload that has one. It has no default.
	Status string `json:"status,omitempty" yaml:"status"`
	// Detail is the question that goes with it. It has no default.
	Detail string `json:"detail,omitempty" yaml:"detail"`
	// Left has a value when the agent has left its conversation, and the next has no id yet. It has no default.
	Left string `json:"left,omitempty" yaml:"left"`
	// Sole means that nothing else shows a change of conversation. If the hook never ran, or failed, a resume is
	// refused while there is a later transcript beside the name's own.
	Sole bool `json:"sole,omitempty" yaml:"sole"`
	// Ignore has a value in a payload that is not about the agent itself, such as a sub-agent's. It has no default.
	Ignore string `json:"ignore,omitempty" yaml:"ignore"`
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
	// Under is the folder's path under Env's value, for a variable that names a parent of it.
	Under string `json:"under,omitempty" yaml:"under"`
	// Home is that folder otherwise, under the user's home.
	Home string `json:"home,omitempty" yaml:"home"`
	// Transcript is a path under it, with {id} and "*", that exists if the conversation can be resumed.
	// {id8} is the id's first eight characters. One that starts with {files}/ is among the launch's files instead.
	// With a transcript command it needs no {id}, and may name the database that holds every conversation.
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
