// Package claude is the membrane for Claude Code.
package claude

import (
	"slices"

	"github.com/spawn/spawn/membrane"
)

// The mode is named at the left of the footer.
const (
	asksAgain   = `(?m)^  \S+ (manual mode|plan mode) on`
	notBypassed = `(?m)^  \S+ (manual mode|plan mode|accept edits|auto mode|don't ask) on`
)

// With no login, the status file still says idle. A notice is set to the right, over the box or under it.
const (
	loginFailed   = `^  ⎿[ \x{a0}]+Not logged in · Please run /login(?:\n.*security unlock-keychain.*)?`
	loginInFooter = `^─+\n(?: .*\n)? .*Not logged in · .*(?:\n .*)?\z`
	loginOverBox  = `^ {8,}Not logged in · .*\n` + boxAndFooter
	notice        = ` {4}.*\n`
	boxAndFooter  = `─.*\n❯.*\n─+(?:\n .*){1,2}\z`
	notLoggedIn   = "Not logged in; attach, and run /login"
)

const runsHook = `[{"hooks":[{"type":"command","command":{hook:json}}]}]`

var spec = membrane.Spec{
	Name:        "claude",
	Binary:      "claude",
	InstallDirs: []string{".local/bin", ".claude/local"},
	Install:     "npm install -g @anthropic-ai/claude-code",
	Can:         []membrane.Ability{membrane.CanRead},
	Args: membrane.Args{
		New:            []string{"--session-id", "{id}"},
		Resume:         []string{"--resume", "{id}"},
		Name:           []string{"--name", "{name}"},
		Model:          []string{"--model", "{model}"},
		Effort:         []string{"--effort", "{effort}"},
		Starter:        []string{"--append-system-prompt", "{starter}"},
		StarterChanged: []string{"--system-prompt-snapshot", "off"},
		Hooked:         []string{"--plugin-dir", "{files}"},
		Prompt:         []string{"--", "{prompt}"},
	},
	// The hook is loaded as a plugin, which merges with the user's own settings and writes none.
	// The status file goes when claude does, so only a hook can follow /clear through a crash.
	Files: map[string]string{
		".claude-plugin/plugin.json": `{"name":"spawn"}`,
		"hooks/hooks.json":           `{"hooks":{"SessionStart":` + runsHook + `,"UserPromptSubmit":` + runsHook + `}}`,
	},
	Hook: membrane.HookFields{Ignore: "agent_id"},
	// claude keeps it from the end of its start-up dialogs.
	Status: membrane.StatusFile{File: "sessions/{pid}.json", Status: "status", Detail: "waitingFor", Conversation: "sessionId", Started: "startedAt"},
	Modes: map[membrane.Mode][]string{
		membrane.Ask:   {"--permission-mode", "manual"},
		membrane.NoAsk: {"--dangerously-skip-permissions"},
	},
	// It runs these even after "--".
	Subcommands: []string{
		"accept-program", "agents", "attach", "auth", "auto-mode", "daemon", "doctor", "gateway", "import", "install", "kill", "login", "logout",
		"logs", "mcp", "plugin", "plugins", "purge", "remote-control", "respawn", "rm", "setup-token", "stop", "ultrareview", "update", "upgrade",
	},
	ConversationFlags: []string{"-c", "--continue", "-r", "--resume", "--session-id", "--fork-session", "--from-pr", "--teleport"},
	NoAsk: []membrane.Loosener{
		{Flags: []string{"--dangerously-skip-permissions"}, Full: true, Undone: notBypassed},
		{Flags: []string{"--permission-mode"}, Value: `^bypassPermissions$`, Full: true, Undone: notBypassed},
		{Flags: []string{"--permission-mode"}, Except: `^(manual|default|plan|dontAsk|bypassPermissions)$`, Undone: asksAgain},
		{Flags: []string{"--allow-dangerously-skip-permissions"}, Undone: asksAgain},
		{Flags: []string{"--allowed-tools"}, Value: `.`},
		{Flags: []string{"--add-dir"}, Value: `.`},
		// Each of these can bring rules or hooks that allow tools.
		{Flags: []string{"--settings"}, Value: `.`},
		{Flags: []string{"--plugin-dir"}, Value: `.`},
		{Flags: []string{"--plugin-url"}, Value: `.`},
		{Flags: []string{"--agents"}, Value: `permissionMode|hooks|^\s*[^{\s]`},
		{Flags: []string{"--permission-prompt-tool"}, Value: `.`},
	},
	Billing: []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "ANTHROPIC_PROFILE", "ANTHROPIC_CUSTOM_HEADERS",
		"ANTHROPIC_UNIX_SOCKET", "AWS_BEARER_TOKEN_BEDROCK", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX",
		"CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_GATEWAY*", "CLAUDE_CODE_USE_ANTHROPIC_*",
	},
	Markers: []string{
		"CLAUDECODE", "AI_AGENT", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID",
		"CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_EXECPATH",
		"CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN",
	},
	Companions: []string{"GIT_EDITOR=true"},
	// The first `claude --bg` starts it. A job's terminal host can outlive it, and a job's tool calls have only the second marker.
	Daemon: membrane.Daemon{Args: [][]string{{"daemon", "run"}, {"--bg-pty-host"}}, Markers: []string{"CLAUDE_BG_BACKEND", "CLAUDE_JOB_DIR"}},
	Store:  membrane.Store{Env: "CLAUDE_CONFIG_DIR", Home: ".claude", Transcript: "projects/*/{id}.jsonl", Portable: true},
	// The status file was right at every check. The screen says what is asked, and covers
	// start-up, when there is no file. A dialog is indented by one space, and a conversation by two.
	Rules: []membrane.Rule{
		{State: membrane.Blocked, Status: `^(idle)?$`, Screen: loginFailed + `\n+(?:` + notice + `)?` + boxAndFooter, Lines: 8, Detail: notLoggedIn},
		{State: membrane.Blocked, Status: `^(idle)?$`, Screen: loginInFooter + `|` + loginOverBox, Lines: 6, Detail: notLoggedIn},
		{State: membrane.Idle, Status: `^(idle|shell)$`},
		{State: membrane.Working, Status: `^busy$`},
		{
			State: membrane.Blocked, Status: `^(waiting)?$`,
			Screen: `(?:^─+\n|\A)((?:[ ╌].*\n|\n)*?) (Do you want to .*(?:\n.*)??\?)\n (?:❯ 1\. Yes\n|  1\. Yes\n(?: {3}.*\n)* ❯ \d\. .*\n)(?: {3}.*\n|\n)* \S.*to cancel.*(?:\n─.*)?\z`,
			Detail: "$2 $1", Yes: []string{"1"}, No: []string{"Escape"},
		},
		{
			State: membrane.Blocked, Status: `^(waiting)?$`,
			Screen: `^ (Trust this folder\?)\n\n(.*)\n(?:.*\n)* ❯ No, exit\n {3}Yes, I trust this folder\n\n enter to confirm.*\z`,
			Detail: "$1 $2", Yes: []string{"Down", "Enter"}, No: []string{"Escape"},
		},
		{
			State: membrane.Blocked, Status: `^(waiting)?$`,
			Screen: `^ (Trust this folder\?)\n\n(.*)\n(?:.*\n)* ❯ Yes, I trust this folder\n\n enter to confirm.*\z`,
			Detail: "$1 $2", Yes: []string{"Enter"}, No: []string{"Escape"},
		},
		{State: membrane.Blocked, Status: `^waiting$`, Screen: `^ (Do you want to .*)`, Detail: "$1"},
		{State: membrane.Working, Status: `^waiting$`, Screen: `^─+\n  .*esc to interrupt`, Lines: 3}, // the dialog is not drawn yet
		{State: membrane.Blocked, Status: `^waiting$`},
		{State: membrane.Working, Status: `^$`, Screen: `^─+\n  .*esc to interrupt`, Lines: 3},
		{State: membrane.Idle, Status: `^$`, Screen: `^─+\n  .*(\? for shortcuts|shift\+tab to cycle|mode on)`, Lines: 3},
		{State: membrane.Blocked, Status: `^$`, Screen: `^─+\n+ {1,2}(\S.*)\n(?:(?: .*)?\n)* {1,2}(?i:enter) to (?:confirm|continue).*\z`, Detail: "$1"},
		{State: membrane.Blocked, Status: `^$`, Screen: `^ (Choose the text style|Select login method).*`},
	},
	// A paste at a dialog goes into the box, and Enter then queues it.
	Input: membrane.Input{
		Box: `^─.*─\n❯(.*(?:\n[^─\n].*|\n)*)\n─`, Queues: true, Interrupt: []string{"Escape"}, Folded: `\[Pasted text #\d+(?: \+\d+ lines?)?\]`,
		Signs: map[string]membrane.Remedy{"!": membrane.LeadWithSpace}, Reserved: []string{"exit", "quit", ":q", ":q!", ":wq", ":wq!"},
		// Each takes a row, and a paste of more rows than this is folded. Ctrl-C would end a turn, and a second one quits.
		Clear: slices.Repeat([]string{"C-u"}, 40),
	},
}

// Claude adds to the base: its transcripts, and the relaunch in Windows Terminal.
type Claude struct{ membrane.Base }

// New returns the membrane.
func New() Claude { return Claude{membrane.Base{Spec: spec}} }

// PreLaunch leaves a legacy Windows console, where Enter types an "m".
func (c Claude) PreLaunch(s membrane.Situation) (membrane.Route, error) {
	return c.PreferWindowsTerminal(s)
}
