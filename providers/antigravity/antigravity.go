// Package antigravity is the membrane for Google's Antigravity CLI, agy.
// It follows agy's documentation, and has not run against agy itself.
package antigravity

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spawn/spawn/membrane"
)

var spec = membrane.Spec{
	Name:        "antigravity",
	Binary:      "agy",
	InstallDirs: []string{".local/bin"},
	Install:     "see https://antigravity.google for the Antigravity CLI",
	Can:         []membrane.Ability{membrane.CanObserve},
	Args: membrane.Args{
		Resume: []string{"--conversation", "{id}"},
		Model:  []string{"--model", "{model}"},
		Prompt: []string{"-i", "{prompt}"},
	},
	Modes: map[membrane.Mode][]string{
		membrane.Ask:   {}, // its default
		membrane.NoAsk: {"--dangerously-skip-permissions"},
	},
	Sandboxes:         map[string][]string{"true": {"--sandbox"}, "false": {}},
	ConversationFlags: []string{"-c", "--continue", "-continue", "--conversation", "-conversation"},
	NoAsk: []membrane.Loosener{
		{Flags: []string{"--dangerously-skip-permissions"}, Full: true},
		{Flags: []string{"--mode"}, Except: `^(default|plan)$`},
		{Flags: []string{"--settings"}, Value: `.`},
	},
	Billing: []string{"GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "AGY_ADC_AUTH"},
	// An unknown --conversation silently starts a new one, so the host checks for this file first.
	Store: membrane.Store{Home: ".gemini/antigravity-cli", Transcript: "conversations/{id}.db"},
	Rules: []membrane.Rule{
		{State: membrane.Blocked, Screen: `(Do you trust the contents of this project\?)(?s:.*)↑/↓ Navigate.*(\n.*)?\z`, Detail: "$1"},
		{State: membrane.Blocked, Screen: `(?:(.*\?)\n(?:.*\n){0,10})?.*↑/↓ Navigate.*(\n.*)?\z`, Lines: 12, Detail: "$1"},
		{State: membrane.Working, Screen: `esc to cancel`, Lines: 2},
		{State: membrane.Idle, Screen: `\? for shortcuts`, Lines: 2},
		{State: membrane.Blocked, Screen: `Do you trust the contents of this project\?`, Lines: 12},
	},
}

// Antigravity adds to the base the one way to learn its conversation.
type Antigravity struct{ membrane.Base }

// New returns the membrane.
func New() Antigravity { return Antigravity{membrane.Base{Spec: spec}} }

// Observe finds presence/ID.lock among the files that agy holds open, which it does from
// the first prompt on. Its list of each folder's latest conversation could name a neighbour's.
// Only Linux shows another process's files.
func (Antigravity) Observe(p membrane.Process) (signal membrane.Signal, _ error) {
	if p.Ended {
		return signal, nil
	}
	files := filepath.Join("/proc", strconv.Itoa(p.PID), "fd")
	entries, _ := os.ReadDir(files)
	var latest time.Time
	for _, entry := range entries {
		link := filepath.Join(files, entry.Name())
		target, _ := os.Readlink(link)
		id, isLock := strings.CutSuffix(filepath.Base(target), ".lock")
		if !isLock || filepath.Base(filepath.Dir(target)) != "presence" {
			continue
		}
		if info, err := os.Stat(link); err == nil && info.ModTime().After(latest) {
			signal.Conversation, latest = id, info.ModTime()
		}
	}
	return signal, nil
}
