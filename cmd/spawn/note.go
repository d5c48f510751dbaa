package main

import (
	"os"
	"strconv"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
)

// note is what hooks run: _note STATE CONFIG NAME MARK [conversation|EXIT_CODE].
// Its environment is a tmux server's or an agent's, so the folders are arguments.
func note(args []string) error {
	if len(args) < 4 {
		return fault.New(fault.Usage, "that command is for spawn's own use")
	}
	supervisor, name, mark := newSupervisor(paths.Paths{State: args[0], ConfigHome: args[1]}), args[2], args[3]
	defer supervisor.Providers.Close()
	if len(args) == 4 {
		return supervisor.NotePane(name, mark)
	}
	if code, err := strconv.Atoi(args[4]); err == nil {
		return supervisor.NoteExit(name, mark, code)
	}
	// An agent would take a failing hook as a reason to drop the user's prompt.
	_ = supervisor.NoteConversation(name, mark, os.Stdin)
	return nil
}
