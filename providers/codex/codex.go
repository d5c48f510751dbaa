// Package codex is the membrane for OpenAI's Codex CLI.
package codex

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/spawn/spawn/membrane"
)

// A Switched event is the approval policy and then the sandbox.
const (
	asksAgain      = `\A(on-request|untrusted) `
	sandboxedAgain = `\A\S+ (read-only|workspace-write)\z`
)

// ready is the title once a thread is open. A bare "Ready" comes before that.
const ready = `^Ready \| `

var spec = membrane.Spec{
	Name:    "codex",
	Binary:  "codex",
	Install: "npm install -g @openai/codex",
	Can:     []membrane.Ability{membrane.CanRead, membrane.CanObserve},
	Args: membrane.Args{
		// Without -C, a thread from another folder opens a dialog.
		Resume: []string{"resume", "{id}", "-C", "{dir}"},
		// The shared daemon would give tool calls its first launcher's environment, and outlive the pane.
		Always: []string{"--no-daemon"},
		Model:  []string{"-m", "{model}"},
		// -c reads a value as TOML.
		Effort:  []string{"-c", "model_reasoning_effort={effort:json}"},
		Starter: []string{"-c", "developer_instructions={starter:json}"},
		// The title shows its state and thread, and the hook names the thread at each prompt.
		Hooked: []string{
			"-c", `tui.terminal_title=["run-state","thread-id","activity"]`,
			"-c", `hooks.UserPromptSubmit=[{hooks=[{type="command",command={hook:json}}]}]`,
		},
		Prompt: []string{"--", "{prompt}"},
	},
	Modes: map[membrane.Mode][]string{
		membrane.Ask:   {"-a", "on-request"},
		membrane.NoAsk: {"--dangerously-bypass-approvals-and-sandbox"},
	},
	Sandboxes: map[string][]string{
		"read-only":          {"-s", "read-only"},
		"workspace-write":    {"-s", "workspace-write"},
		"danger-full-access": {"-s", "danger-full-access"},
	},
	ConversationFlags: []string{"resume", "fork", "--last"},
	NoAsk: []membrane.Loosener{
		{Flags: []string{"--dangerously-bypass-approvals-and-sandbox", "--yolo"}, Full: true, Undone: asksAgain},
		{Flags: []string{"--ask-for-approval", "-a"}, Except: `^(on-request|untrusted)$`, Undone: asksAgain},
		{Flags: []string{"--sandbox", "-s"}, Except: `^(read-only|workspace-write)$`, Undone: sandboxedAgain},
		{Flags: []string{"--approve-for-me", "--not-so-yolo"}},
		{Flags: []string{"--full-auto"}},
		{Flags: []string{"--dangerously-bypass-hook-trust"}},
		{Flags: []string{"--add-dir"}, Value: `.`},
		{Flags: []string{"--profile", "-p"}, Value: `.`},
		{
			Flags:  []string{"--config", "-c"},
			Value:  `^[\s"']*(approval|sandbox|default_permissions|permissions|profile|projects|hooks)|^[^=]*approval_mode`,
			Except: `^(approval_policy\s*=\s*["']?(on-request|untrusted)|sandbox_mode\s*=\s*["']?(read-only|workspace-write))["']?$`,
		},
	},
	Billing: []string{"OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_BASE_URL", "OPENAI_ORGANIZATION"},
	Markers: []string{
		"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "CODEX_CI", "CODEX_VERSION",
		"CODEX_PERMISSION_PROFILE", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED",
	},
	Hook:       membrane.HookFields{Ignore: "agent_id"},
	Daemon:     membrane.Daemon{Args: [][]string{{"--managed-daemon"}, {"app-server", "daemon"}}},
	Companions: []string{"NO_COLOR=1", "PAGER=cat"},
	Store:      membrane.Store{Env: "CODEX_HOME", Home: ".codex", Transcript: "sessions/*/*/*/rollout-*-{id}.jsonl", Portable: true, InTitle: true},
	// A dialog's hint is the last line of the screen, where the footer is otherwise.
	Rules: []membrane.Rule{
		{
			State:  membrane.Blocked,
			Screen: `^  (Would you like to .*)\n((?:.*\n)*?)[› ] 1\. Yes, proceed \(y\)\n(?:.*\n){1,8}  Press enter to confirm.*\z`,
			Title:  `Action Required`, Detail: "$1 $2", Yes: []string{"y"}, No: []string{"Escape"},
		},
		{State: membrane.Blocked, Title: `Action Required`, Screen: `(?:^  (\S.*\?)\n(?:.*\n)*)?.*\z`, Detail: "$1"},
		{State: membrane.Working, Title: `^(Working|Thinking|Waiting) \| `},
		{State: membrane.Idle, Title: ready, Screen: `^›(?: \D.*| \d+[^.].*| \d+)?\n(?:  .*\n)*(?:─+)?\n  \S.* · `, Lines: 4},
		{
			State:  membrane.Blocked,
			Screen: `^  (.*)\n\n  (Trust this folder\?)(?:.*\n)*› 1\. Trust and continue\n.*\n\n  enter continue.*\z`,
			Detail: "$2 $1", Yes: []string{"Enter"}, No: []string{"C-c"},
		},
		{State: membrane.Blocked, Screen: `(Trust this folder\?|Sign in with ChatGPT|Update available|Hooks need review).*\n(?:.*\n)*  (?i:press )?enter .*\z`, Detail: "$1"},
		{State: membrane.Blocked, Screen: `^  (?:.* · )?(?i:press )?enter .*\z`, Lines: 1, Detail: "a menu is open"},
		{State: membrane.Idle, Title: ready},
		{State: membrane.Starting, Title: `^(Ready|Starting)\b`},
	},
	Input: membrane.Input{
		Box: `^›(.*(?:\n  .*|\n)*?)\n(?:─+)?\n  \S.* · `, Interrupt: []string{"Escape"}, Folded: `\[Pasted Content \d+ chars\](?: #\d+)?`,
		Signs: map[string]membrane.Remedy{"!": membrane.LeadWithSpace},
		Clear: []string{"Space", "C-c"}, // in an empty box, Ctrl-C would end a turn or quit
	},
}

// Codex adds to the base: the thread that its title names, and its transcripts.
type Codex struct{ membrane.Base }

// New returns the membrane.
func New() Codex { return Codex{membrane.Base{Spec: spec}} }

// Plan adds what depends on more than one setting, and the hash without which codex would not run the hook.
func (c Codex) Plan(r membrane.Request) (membrane.Plan, error) {
	if !utf8.ValidString(r.Starter) {
		return membrane.Plan{}, fmt.Errorf("%w: codex takes a starter prompt only in UTF-8", membrane.ErrSetting)
	}
	if r.Mode == membrane.NoAsk && r.Sandbox != "" {
		// The bypass flag would drop the sandbox that the user has asked for.
		r.Mode, r.Args = "", slices.Concat([]string{"-a", "never"}, r.Args)
	}
	if r.Hook != "" {
		r.Args = slices.Concat(trusting(r.Hook), r.Args)
	}
	return c.Base.Plan(r)
}

// trusting gives codex the hash of the hook's canonical form.
func trusting(hook string) []string {
	canonical := `{"event_name":"user_prompt_submit","hooks":[{"async":false,"command":` + membrane.QuoteJSON(hook) + `,"timeout":600,"type":"command"}]}`
	return []string{"-c", fmt.Sprintf(`hooks.state={"/<session-flags>/config.toml:user_prompt_submit:0:0"={trusted_hash="sha256:%x"}}`, sha256.Sum256([]byte(canonical)))}
}
