// Command spawn-membrane-cursor is a plugin for Cursor's CLI, which must be asked for
// a chat's id before the chat can start. It follows that CLI's documentation, and has
// run only against a stand-in.
//
//	go build -o ~/.config/spawn/membranes/ ./examples/spawn-membrane-cursor
package main

import (
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/plugin"
)

func newCursor() membrane.Base {
	return membrane.Base{Spec: membrane.Spec{
		Name:        "cursor",
		Binary:      "cursor-agent", // its short name, agent, is also grok's
		InstallDirs: []string{".local/bin"},
		Install:     "see https://cursor.com/cli",
		Args: membrane.Args{
			Create: []string{"create-chat"},
			New:    []string{"--resume", "{id}"}, // the chat exists by then
			Resume: []string{"--resume", "{id}"},
			Model:  []string{"--model", "{model}"},
			Prompt: []string{"--", "{prompt}"},
		},
		Modes:             map[membrane.Mode][]string{membrane.Ask: {}, membrane.NoAsk: {"--force"}},
		ConversationFlags: []string{"--resume", "--continue"},
		NoAsk:             []membrane.Loosener{{Flags: []string{"--force", "-f", "--yolo"}, Full: true}},
		Billing:           []string{"CURSOR_API_KEY"},
	}}
}

func main() { plugin.Serve(newCursor()) }
