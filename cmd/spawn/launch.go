package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/handoff/receiver"
	"github.com/spawn/spawn/internal/ops"
	"github.com/spawn/spawn/internal/suggest"
	"github.com/spawn/spawn/membrane"
)

// settingFlags are those that a launch, a restart and a new cell have in common.
func settingFlags() []cli.Flag {
	return []cli.Flag{
		option("provider", "the `PROVIDER`, one of those in 'spawn providers'", "p"),
		option("cwd", "run in `DIR`", "C"),
		option("model", "the provider's `MODEL`"),
		option("effort", "how hard the model thinks: a `LEVEL` in the provider's own words, such as low or high"),
		option("mode", "`MODE` is ask or no-ask: whether it asks before it acts"),
		option("auth", "`AUTH` is inherit or subscription: pass or withhold the provider's key variables"),
	}
}

// runFlags are those that a launch and a restart have in common.
func runFlags() []cli.Flag {
	return append(settingFlags(),
		option("prompt", "start with the prompt `TEXT`, or - for stdin"),
		toggle("fresh", "start a new conversation"),
		toggle("no-starter", "leave out the cell's starter prompt"),
		toggle("no-wait", "detach, and return as soon as the agent is executing"),
	)
}

func launchFlags() []cli.Flag {
	return withCommon(slices.Concat(
		[]cli.Flag{
			option("name", "the agent's `NAME`, and its tmux session's", "n"),
			option("cell", "take settings from `FILE`", "onboarding"),
			toggle("detach", "do not attach; return when the agent is ready", "d"),
		},
		runFlags(),
		[]cli.Flag{
			toggle("new-instance", "run as the next free NAME-2, NAME-3..., in a conversation of its own"),
			toggle("worktree", "give the agent its own git worktree and branch"),
			toggle("print-id", "print the conversation's id before the launch"),
			toggle("dry-run", "print the plan, and change nothing"),
			&cli.BoolFlag{Name: "no-banner", Hidden: true}, // swarph's; there is no banner
		},
	)...)
}

func (s *session) flags(c *cli.Context) ops.Flags {
	return ops.Flags{
		Provider: c.String("provider"), Dir: c.String("cwd"), Model: c.String("model"), Mode: c.String("mode"), Auth: c.String("auth"),
		Effort: c.String("effort"), NoStarter: c.Bool("no-starter"), Args: s.line.rest, HasArgs: s.line.rest != nil,
	}
}

func (s *session) runOptions(c *cli.Context) (options ops.RunOptions, err error) {
	options = ops.RunOptions{Flags: s.flags(c), Prompt: c.String("prompt"), Fresh: c.Bool("fresh"), NoWait: c.Bool("no-wait")}
	if options.Prompt == "-" {
		options.Prompt, err = s.readPrompt()
	}
	return options, err
}

// readPrompt is for --prompt -, where nothing at all is more likely a failure upstream than a wish for no prompt.
func (s *session) readPrompt() (string, error) {
	text, err := s.readText()
	if err != nil {
		return "", err
	}
	return ops.CleanText(text)
}

func (s *session) launch(c *cli.Context) error {
	operands, commands := s.line.operands, commandNames(c.App)
	if len(operands) > 1 {
		return fault.New(fault.Usage, "%q is not a command%s", operands[0], cmp.Or(suggest.Hint(operands[0], commands),
			" (`spawn --help` lists them). A launch takes its first prompt with --prompt, and the agent's arguments after --"))
	}
	options, err := s.runOptions(c)
	if err != nil {
		return err
	}
	req := ops.LaunchRequest{
		Host: c.String("host"), Target: cmp.Or(operands...), CellFile: c.String("cell"), Name: c.String("name"), RunOptions: options,
		NewInstance: c.Bool("new-instance"), Worktree: c.Bool("worktree"), NeedsID: c.Bool("print-id"), Commands: commands,
	}
	if c.Bool("detach") {
		req.Detach = ops.DetachAlways
	}
	if c.Bool("dry-run") {
		return s.dryRun(c.Context, req)
	}
	if s.json {
		req.Detach = max(req.Detach, ops.DetachIfNamed)
	}
	return s.runLaunch(c.Context, req)
}

func (s *session) runLaunch(ctx context.Context, req ops.LaunchRequest) error {
	launched, err := s.ops.Launch(ctx, s.caller, req)
	if req.NeedsID && launched.Way != "" {
		s.printID(launched.FirstID)
	}
	switch {
	case err != nil:
		return s.orHelp(err)
	case launched.Remote != nil:
		return s.showRemote(ctx, launched.Remote)
	case launched.Exec != nil:
		return s.become(ctx, *launched.Exec)
	case launched.Attach:
		return s.runAttach(ctx, ops.AttachRequest{Name: launched.Agent.Name, JustLaunched: !launched.Existed})
	case req.NeedsID && !s.json:
		s.note(describeLaunch(launched)) // stdout is the id alone
		return nil
	}
	return result(s, launched.Agent, describeLaunch(launched))
}

func describeLaunch(l ops.Launched) string {
	switch {
	case l.Existed:
		return fmt.Sprintf("%s is already running (%s)", l.Agent.Name, l.Agent.Summary())
	case l.Way == membrane.InWindowsTerminal:
		return "started in Windows Terminal"
	case l.Agent.State == membrane.Starting:
		return fmt.Sprintf("%s; `spawn wait %s` waits for it", l.Agent.Sentence(), l.Agent.Name)
	}
	return l.Agent.Sentence()
}

// become replaces this process with the agent, and returns only if it cannot. On Windows it returns the agent's exit code.
func (s *session) become(ctx context.Context, exec ops.InPlace) error {
	s.release()
	return s.ops.ExecFailed(ctx, exec, exec.Command.Exec(nil))
}

// orHelp answers a bare `spawn` with the help.
func (s *session) orHelp(err error) error {
	if !errors.Is(err, ops.ErrNothingToLaunch) || s.json {
		return err
	}
	app := s.app()
	app.Writer = s.stderr
	return errors.Join(app.Run([]string{app.Name, "--help"}), receiver.Exit(2))
}

func (s *session) printID(id string) {
	switch {
	case id == "":
		s.note("the conversation's id is not known yet; `spawn ls --json` shows it once the agent has one")
	case !s.json: // which has it as a field
		_ = s.say(id)
	}
}

func (s *session) dryRun(ctx context.Context, req ops.LaunchRequest) error {
	plan, err := s.ops.DryRun(ctx, s.caller, req)
	if err != nil {
		return s.orHelp(err)
	}
	if req.NeedsID {
		s.printID(plan.Conversation)
	}
	return result(s, plan, fields(
		"name", plan.Name, "provider", plan.Provider, "route", string(plan.Route),
		"command", shellescape.QuoteCommand(append([]string{plan.Binary}, plan.Args...)), "cwd", plan.Dir,
		"env set", strings.Join(plan.EnvSet, " "), "env removed", strings.Join(plan.EnvRemoved, " "),
		"conversation", plan.Conversation, "mode", string(plan.Mode), "allowed", fmt.Sprint(plan.Allowed))...)
}
