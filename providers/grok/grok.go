// Package grok is the membrane for xAI's Grok CLI.
package grok

import "github.com/spawn/spawn/membrane"

// The lower edge of the input box ends in the mode, unless that is to ask.
const asksAgain = `(?m)^  ╰─+ [^·\n]*(· plan )?─╯$`

// box ends the screen but for a line of hints. A dialog takes its place.
const box = `^  ╰─.*─╯\n+`

var spec = membrane.Spec{
	Name:        "grok",
	Binary:      "grok",
	InstallDirs: []string{".local/bin", ".grok/bin"},
	Install:     "npm install -g @xai-official/grok",
	Can:         []membrane.Ability{membrane.CanRead, membrane.CanObserve},
	Args: membrane.Args{
		New:    []string{"--session-id", "{id}"},
		Resume: []string{"--resume", "{id}"},
		Model:  []string{"-m", "{model}"},
		Effort: []string{"--reasoning-effort", "{effort}"},
		// --system-prompt-override would drop grok's own prompt.
		Starter: []string{"--rules={starter}"},
		Prompt:  []string{"--", "{prompt}"},
	},
	Modes: map[membrane.Mode][]string{
		membrane.Ask:   {"--permission-mode", "default"},
		membrane.NoAsk: {"--always-approve"},
	},
	Sandboxes: map[string][]string{
		"off":       {"--sandbox", "off"},
		"workspace": {"--sandbox", "workspace"},
		"devbox":    {"--sandbox", "devbox"},
		"read-only": {"--sandbox", "read-only"},
		"strict":    {"--sandbox", "strict"},
	},
	ConversationFlags: []string{"-c", "--continue", "-r", "--resume", "-s", "--session-id", "--fork-session"},
	NoAsk: []membrane.Loosener{
		{Flags: []string{"--always-approve", "--yolo", "--dangerously-skip-permissions"}, Full: true, Undone: asksAgain},
		{Flags: []string{"--permission-mode"}, Value: `^bypassPermissions$`, Full: true, Undone: asksAgain},
		{Flags: []string{"--permission-mode"}, Except: `^(default|plan|bypassPermissions)$`},
		{Flags: []string{"--allow", "--allowedTools"}, Value: `.`},
		{Flags: []string{"--trust", "--trust-folder"}},
		{Flags: []string{"--no-ask-user"}},
		{Env: []string{"GROK_FOLDER_TRUST"}, Except: `^(?i)(1|true|on|yes)$`},
	},
	Billing: []string{"XAI_API_KEY", "GROK_CODE_XAI_API_KEY", "GROK_CLI_CHAT_PROXY_BASE_URL", "GROK_AUTH_PROVIDER_COMMAND"},
	Markers: []string{"GROK_SESSION_ID", "GROK_AGENT"},
	// The folder is made at launch, and from then on only --resume takes its id.
	Store: membrane.Store{Env: "GROK_HOME", Home: ".grok", Transcript: "sessions/*/{id}"},
	// The title is the same at a start-up dialog as when idle, its alert blinks, and its
	// spinner can outlast a failed turn. So the lines under the conversation decide.
	Rules: []membrane.Rule{
		{State: membrane.Working, Screen: box + `.*Ctrl\+c:cancel.*\z`, Lines: 2},
		{State: membrane.Working, Screen: `\[stop\]\n(?:.*\n){1,4}  ╭─.*\n(?:  │.*\n)+` + box + `.*\z`, Title: `^[⠀-⣿]`, Lines: 12},
		{State: membrane.Starting, Screen: `^ *\S? ?Connecting(\.\.\.|…)`, Status: `^$`, Detail: "connecting; is it logged in?"},
		{State: membrane.Idle, Screen: box + `.*\z`, Lines: 2, Status: `^open$`},
		{
			State:  membrane.Blocked,
			Screen: `((?:^  ┃.*\n)+?)(?:^  ┃ +← →.*\n)?^  ┃\n(?:^  ┃  \d \(.\) .*\n)*?^  ┃  (\d) \(.\) Yes(?:, proceed|, send once)?\n(?:^  ┃.*\n)+\n  \d/\d:select.*\z`,
			Detail: "Allow this? $1", Yes: []string{"$2"}, No: []string{"C-c"},
		},
		{
			State:  membrane.Blocked,
			Screen: `(Do you trust the contents of this directory\?)\n(.*)\n(?:.*\n)* +Yes, proceed +y\n +No, quit +n\n+.*\z`,
			Detail: "$1 $2", Yes: []string{"y"}, No: []string{"n"},
		},
		{State: membrane.Blocked, Screen: `((?:^  ┃.*\n)+)\n  .*:select.*\z`, Detail: "$1"},
		{State: membrane.Blocked, Title: `Action Required`, Detail: "action required"},
		{State: membrane.Working, Title: `^[⠀-⣿]`},
		// With no session listed yet, it may still be about to open a dialog.
		{State: membrane.Idle, Screen: box + `.*(Ctrl\+x:shortcuts|Shift\+Tab:mode).*\z`, Lines: 2},
	},
	Input: membrane.Input{
		Box: `^  ╭─.*\n  │ ❯((?:.*│\n)+)  ╰─`, Interrupt: []string{"C-c"}, Folded: `\[Pasted: [\d.]+ (?:lines|[KM]B)\]`,
		Signs:    map[string]membrane.Remedy{"!": membrane.LeadWithSpace},
		Reserved: []string{"exit", "quit", ":q", ":q!", ":wq", ":wq!"},
		Clear:    []string{"Space", "C-c"}, // in an empty box, Ctrl-C would end a turn, and a second one quits
	},
}

// Grok adds to the base: the files that name its session, and its transcripts.
type Grok struct{ membrane.Base }

// New returns the membrane.
func New() Grok { return Grok{membrane.Base{Spec: spec}} }
