// Command spawn starts coding agents under a name, in tmux, and lets people and scripts drive them.
package main

import (
	"context"
	"os"
	"runtime/debug"
	"slices"

	"github.com/urfave/cli/v2"

	_ "github.com/spawn/spawn/cmd/spawn/pane" // a pane's first process goes no further
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/remote"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/providers/antigravity"
	"github.com/spawn/spawn/providers/claude"
	"github.com/spawn/spawn/providers/codex"
	"github.com/spawn/spawn/providers/grok"
	"github.com/spawn/spawn/providers/manifests"
	"github.com/spawn/spawn/providers/shell"
	"github.com/spawn/spawn/tmuxlaunch"
)

// version is set when a release is built.
var version string

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	s := newSession()
	if len(args) > 0 {
		switch verb, rest := args[0], args[1:]; verb {
		case launch.NoteVerb:
			return s.exit(note(rest))
		case remote.Verb:
			return s.serveRemote(rest)
		case completeVerb:
			return s.exit(s.complete(rest))
		}
	}
	go tmuxlaunch.Warm()
	return s.exit(s.dispatch(args))
}

// newRegistry is the one list of providers.
func newRegistry(p paths.Paths) *provider.Registry {
	return &provider.Registry{
		Paths:     p,
		Core:      []membrane.Membrane{claude.New(), codex.New(), grok.New(), antigravity.New(), shell.New()},
		Manifests: manifests.Files,
	}
}

func (s *session) app() *cli.App {
	return &cli.App{
		Name:        "spawn",
		Usage:       "start coding agents under a name, in tmux, and drive them",
		UsageText:   "spawn [CELL] [flags] [-- AGENT ARGS]\nspawn COMMAND [arguments] [flags]",
		Description: overview,
		Version:     buildVersion(),
		Flags:       s.launchFlags(),
		Action:      s.action(s.launch),
		Commands: []*cli.Command{
			s.lsCommand(), s.topCommand(), s.attachCommand(), s.sendCommand(), s.waitCommand(), s.readCommand(), s.answerCommand(),
			s.stopCommand(), s.restartCommand(), s.restoreCommand(), s.rmCommand(),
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

func (s *session) dispatch(args []string) (err error) {
	app := s.app()
	if s.line, err = parseLine(app, args); err != nil {
		return err
	}
	defer s.close()
	return app.RunContext(context.Background(), slices.Concat([]string{app.Name}, s.line.command, s.line.flags))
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
