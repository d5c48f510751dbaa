package main

import (
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// An exec from any thread but the first shows the process as a zombie for a moment, which a look would take for its end.
func init() { runtime.LockOSThread() }

// leaveFirstThread is for a command that will exec no agent. Staying costs two switches of thread at each wait.
func leaveFirstThread() { runtime.UnlockOSThread() }

// tuneRuntime fits Go's runtime to the command.
func tuneRuntime(l line) {
	switch strings.Join(l.command, " ") {
	case "":
		if slices.Contains(l.flags, "--detach") || slices.Contains(l.flags, "--no-wait") {
			leaveFirstThread()
		}
	case "service run": // it execs the agent where there is no tmux
	case "ls":
		leaveFirstThread()
		if !l.has("watch") {
			debug.SetGCPercent(400) // a collection would be a twelfth of a list of 100
		}
	default:
		leaveFirstThread()
	}
}
