package main

import (
	"context"
	"strconv"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ops"
	"github.com/spawn/spawn/internal/paths"
)

var errNotForUsers = fault.New(fault.Usage, "that command is for spawn's own use")

// hook is what a run's hooks call: _note STATE CONFIG NAME MARK [conversation|EXIT_CODE].
// Its environment is a tmux server's or an agent's, so the folders are arguments.
func (s *session) hook(ctx context.Context, args []string) error {
	if len(args) < 4 {
		return errNotForUsers
	}
	s.openAt(paths.Paths{State: args[0], ConfigHome: args[1]})
	run := ops.Run{Name: args[2], Mark: args[3]}
	if len(args) == 4 {
		return s.ops.PaneChanged(ctx, s.caller, run)
	}
	if code, err := strconv.Atoi(args[4]); err == nil {
		return s.ops.Exited(ctx, s.caller, run, code)
	}
	// An agent would take a failing hook as a reason to drop the user's prompt.
	_ = s.ops.ConversationChanged(ctx, s.caller, run, s.stdin)
	return nil
}

// watcher is _watch STEP STATE CONFIG.
func (s *session) watcher(ctx context.Context, args []string) error {
	if len(args) != 3 {
		return errNotForUsers
	}
	p, _ := paths.Find(s.caller.Env) // only its home is wanted, and that may be missing
	p.State, p.ConfigHome = args[1], args[2]
	s.openAt(p)
	return s.ops.Watch(ctx, s.caller, args[0])
}
