// Command spawn starts coding agents under a name, in tmux, and lets people and scripts drive them.
//
// A command here parses its line, calls one verb of package ops, and prints the result.
package main

import (
	"cmp"
	"context"
	"os"
	"runtime/debug"
	"slices"

	"github.com/urfave/cli/v2"

	_ "github.com/spawn/spawn/cmd/spawn/pane" // a pane's first process goes no further
	_ "github.com/spawn/spawn/cmd/spawn/warmup"
	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/ops"
	"github.com/spawn/spawn/internal/remote"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/providers/antigravity"
	"github.com/spawn/spawn/providers/claude"
	"github.com/spawn/spawn/providers/codex"
	"github.com/spawn/spawn/providers/grok"
	"github.com/spawn/spawn/providers/manifests"
	"github.com/spawn/spawn/providers/shell"
)

// version is set when a release is built.
var version string

// main leaves Ctrl-C to end the process at once, which every verb allows for at any point.
func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	s := newSession()
	defer s.release()
	ctx := notes.Listen(context.Background(), s.hear)
	if len(args) > 0 {
		switch verb, rest := args[0], args[1:]; verb {
		case ops.HookVerb:
			leaveFirstThread()
			return s.exit(s.hook(ctx, rest))
		case ops.WatchVerb:
			return s.exit(s.watcher(ctx, rest))
		case remote.Verb:
			return s.serveRemote(ctx, rest)
		case completeVerb:
			return s.exit(s.complete(rest))
		}
	}
	return s.exit(s.dispatch(ctx, args))
}

// builtIns is the one list of providers.
func builtIns(env environ.List) ops.BuiltIns {
	userShell := cmp.Or(env.Get("SHELL"), env.Get("ComSpec"))
	return ops.BuiltIns{
		Core:      []membrane.Membrane{claude.New(), codex.New(), grok.New(), antigravity.New(), shell.New(userShell)},
		Manifests: manifests.Files,
		Index:     manifests.Index,
	}
}

func (s *session) app() *cli.App {
	return &cli.App{
		Name:        "spawn",
		Usage:       "start coding agents under a name, in tmux, and drive them",
		UsageText:   "spawn [CELL] [flags] [-- AGENT ARGS]\nspawn COMMAND [arguments] [flags]",
		Description: overview,
		Version:     buildVersion(),
		Flags:       launchFlags(),
		Action:      s.action(s.launch),
		Commands: []*cli.Command{
			s.lsCommand(), s.topCommand(), s.attachCommand(), s.sendCommand(), s.waitCommand(), s.readCommand(), s.answerCommand(),
			s.stopCommand(), s.restartCommand(), s.restoreCommand(), s.rmCommand(),
			s.runCommand(), s.queueCommand(), s.logCommand(), s.usageCommand(), s.reportCommand(),
			s.initCommand(), s.approveCommand(), s.serviceCommand(), s.providersCommand(), s.doctorCommand(), s.completionCommand(),
		},
		Writer:          s.stdout,
		ErrWriter:       s.stderr,
		HideHelpCommand: true,
		OnUsageError:    usageError,
		ExitErrHandler:  func(*cli.Context, error) {}, // exit does that
	}
}

const overview = `With --name, or a CELL, the agent gets a tmux session of that name, and the same
conversation each time. Without one it runs in place. CELL is a file, a name under
~/.config/spawn/cells, or a name launched before.

  spawn --name demo --provider shell     try it with no agent installed
  spawn -n fix -d --prompt 'fix the tests'
  spawn send fix 'now commit' --wait

Exit codes: 0 done, 1 failed, 2 bad usage or cell, 3 at a dialog, 4 no such agent or
not running, 5 needs a person's approval, 124 timed out, 127 agent CLI not installed.`

func (s *session) dispatch(ctx context.Context, args []string) (err error) {
	app := s.app()
	if s.line, err = parseLine(app, args); err != nil {
		s.json = asksForJSON(args)
		return err
	}
	s.json = asksForJSON(s.line.flags)
	tuneRuntime(s.line)
	app.Flags = s.line.needs(app.Flags)
	return app.RunContext(ctx, slices.Concat([]string{app.Name}, s.line.command, s.line.flags))
}

func commandNames(app *cli.App) (names []string) {
	for _, c := range app.Commands {
		names = append(names, c.Name)
	}
	return names
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
