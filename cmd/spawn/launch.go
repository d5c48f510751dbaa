package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/suggest"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/handoff/receiver"
)

// settingFlags are those that a launch, a restart and a new cell have in common.
func settingFlags() []cli.Flag {
	return []cli.Flag{
		option("provider", "the `PROVIDER`, one of those in 'spawn providers'", "p"),
		option("cwd", "run in `DIR`", "C"),
		option("model", "the provider's `MODEL`"),
		option("mode", "`MODE` is ask or no-ask: whether it asks before it acts"),
		option("auth", "`AUTH` is inherit or subscription: pass or withhold the provider's key variables"),
	}
}

// runFlags are those that a launch and a restart have in common.
func runFlags() []cli.Flag {
	return append(settingFlags(),
		option("prompt", "start with the prompt `TEXT`"),
		toggle("fresh", "start a new conversation"),
		toggle("no-starter", "leave out the cell's starter prompt"),
		toggle("no-wait", "detach, and return as soon as the agent is executing"),
	)
}

func (*session) launchFlags() []cli.Flag {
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

func (s *session) settings(c *cli.Context) (settings cell.Settings, err error) {
	settings = cell.Settings{Provider: strings.ToLower(c.String("provider")), Model: c.String("model"), Args: s.line.rest, NoStarter: c.Bool("no-starter")}
	if settings.Mode, err = cell.ParseMode(c.String("mode")); err != nil {
		return settings, fault.New(fault.Usage, "--mode: %v", err)
	}
	if settings.Auth, err = cell.ParseAuth(c.String("auth")); err != nil {
		return settings, fault.New(fault.Usage, "--auth: %v", err)
	}
	if err = cell.CheckWord(settings.Model); err != nil {
		return settings, fault.New(fault.Usage, "--model: %v", err)
	}
	if dir := c.String("cwd"); dir != "" {
		// The shell leaves ~ alone in --cwd=~/x, and on another host only that host knows it.
		if rest, ok := strings.CutPrefix(dir+"/", "~/"); ok {
			dir = filepath.Join(s.launcher.Paths.Home, rest)
		}
		settings.Dir, err = filepath.Abs(dir)
	}
	return settings, err
}

func (s *session) order(c *cli.Context) (launch.Order, error) {
	settings, err := s.settings(c)
	return launch.Order{
		Flags: settings, Prompt: c.String("prompt"), Fresh: c.Bool("fresh"), NoWait: c.Bool("no-wait"),
		Command: s.line.words("--json", "--dry-run"),
	}, err
}

func (s *session) launch(c *cli.Context) error {
	o, err := s.order(c)
	if err != nil {
		return err
	}
	if operands := s.line.operands; len(operands) > 1 {
		return fault.New(fault.Usage, "%q is not a command%s", operands[0], cmp.Or(suggest.Hint(operands[0], commandNames(c.App)),
			" (`spawn --help` lists them). A launch takes its first prompt with --prompt, and the agent's arguments after --"))
	} else if len(operands) == 1 {
		o.Target = operands[0]
	}
	o.Name, o.CellFile, o.NewInstance, o.Worktree = c.String("name"), c.String("cell"), c.Bool("new-instance"), c.Bool("worktree")
	o.Detach, o.Verbs, o.Scripted = c.Bool("detach"), commandNames(c.App), o.NoWait || s.wantsJSON() && !c.Bool("dry-run")
	if c.Bool("print-id") {
		o.PrintID = s.printID
	}
	if c.Bool("dry-run") {
		err = s.dryRun(o)
	} else {
		err = s.start(c, o)
	}
	if errors.Is(err, launch.ErrNothingToLaunch) {
		if s.wantsJSON() {
			return fault.New(fault.Usage, "give a name, a cell or a provider; see `spawn --help`")
		}
		c.App.Writer = s.stderr
		return errors.Join(cli.ShowAppHelp(c), receiver.Exit(2))
	}
	return err
}

func (s *session) printID(id string) {
	switch {
	case id == "":
		s.note("the conversation's id is not known yet; `spawn ls --json` shows it once the agent has one")
	case !s.wantsJSON(): // which has it as a field
		_ = s.say(id)
	}
}

func (s *session) start(c *cli.Context, o launch.Order) error {
	outcome, err := s.launcher.Launch(c.Context, o)
	if err != nil {
		return err
	}
	if outcome.Attach {
		return s.attach(outcome.Name, !outcome.Existed)
	}
	line := isNow(outcome.Status)
	switch {
	case outcome.Existed:
		line = fmt.Sprintf("%s is already running (%s)", outcome.Name, outcome.Summary())
	case outcome.Way == membrane.InWindowsTerminal:
		line = "started in Windows Terminal"
	case outcome.State == membrane.Starting:
		line += "; `spawn wait " + outcome.Name + "` waits for it"
	}
	if o.PrintID != nil && !s.wantsJSON() {
		s.note(line) // stdout is the id alone
		return nil
	}
	return s.report(outcome.Status, line)
}

func (s *session) dryRun(o launch.Order) error {
	s.launcher.Store.ReadOnly = true
	plan, err := s.launcher.DryRun(o)
	if err != nil {
		return err
	}
	return result(s, plan, fields(
		"name", plan.Name, "provider", plan.Provider, "route", string(plan.Route),
		"command", shellescape.QuoteCommand(append([]string{plan.Binary}, plan.Args...)), "cwd", plan.Dir,
		"env set", strings.Join(plan.EnvSet, " "), "env removed", strings.Join(plan.EnvRemoved, " "),
		"conversation", plan.Conversation, "mode", string(plan.Mode), "allowed", fmt.Sprint(plan.Allowed))...)
}

// fields lays out pairs of a label and a value, leaving out the empty ones and hiding nothing of the others.
func fields(pairs ...string) (lines []string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			lines = append(lines, fmt.Sprintf("%-14s%s", pair[0], strings.ReplaceAll(plain.Visible(pair[1]), "\n", "\n"+strings.Repeat(" ", 14))))
		}
	}
	return lines
}
