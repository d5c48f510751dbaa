package main

import (
	"context"
	"io"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/approval"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/lifecycle"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/remote"
)

// session is one run of the command: its streams, its line, and the parts that it has wired together.
type session struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	inTerminal     bool // stdin is a terminal
	outTerminal    bool

	line     line
	envelope remote.Envelope // set when another host's spawn is the caller

	launcher *launch.Launcher
}

func newSession() *session {
	return &session{
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr,
		inTerminal: term.IsTerminal(int(os.Stdin.Fd())), outTerminal: term.IsTerminal(int(os.Stdout.Fd())),
	}
}

func newSupervisor(p paths.Paths) *agent.Supervisor {
	return &agent.Supervisor{Store: &record.Store{Dir: p.State}, Providers: newRegistry(p)}
}

func (s *session) wire() error {
	p, err := paths.Find(os.Getenv)
	if err != nil {
		return err
	}
	supervisor := newSupervisor(p)
	s.launcher = &launch.Launcher{
		Supervisor: supervisor, Paths: p, Terminal: s.inTerminal && s.outTerminal, Note: s.note,
		Caller: &approval.Caller{Supervisor: supervisor, Terminal: s.inTerminal, Host: s.envelope.Host, Afar: s.envelope.Agent},
	}
	return nil
}

func (s *session) manager() lifecycle.Manager { return lifecycle.Manager{Launcher: s.launcher} }

func (s *session) close() {
	if s.launcher != nil {
		s.launcher.Providers.Close()
	}
}

// action wires the parts and runs a command here, or on the host that --host names.
func (s *session) action(run cli.ActionFunc) cli.ActionFunc {
	return s.localAction(func(c *cli.Context) error {
		if c.IsSet("host") {
			return s.forward(c)
		}
		return run(c)
	})
}

// localAction is for a command that deals with --host itself.
func (s *session) localAction(run cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := s.wire(); err != nil {
			return err
		}
		return run(c)
	}
}

// command adds what every command has.
func command(c *cli.Command) *cli.Command {
	c.HideHelpCommand, c.OnUsageError = true, usageError
	return c
}

func usageError(_ *cli.Context, err error, _ bool) error { return fault.New(fault.Usage, "%v", err) }

func toggle(name, usage string, aliases ...string) *cli.BoolFlag {
	return &cli.BoolFlag{Name: name, Usage: usage, Aliases: aliases, DisableDefaultText: true}
}

func option(name, usage string, aliases ...string) *cli.StringFlag {
	return &cli.StringFlag{Name: name, Usage: usage, Aliases: aliases}
}

// withCommon adds --json and --host.
func withCommon(flags ...cli.Flag) []cli.Flag {
	return slices.Concat(flags, []cli.Flag{toggle("json", "print JSON"), option("host", "run on `HOST`, through ssh")})
}

func timeoutFlag(usage string) cli.Flag { return option("timeout", usage) }

// timeout reads --timeout, a duration or a number of seconds. It is 0 if there is none.
func timeout(c *cli.Context) (time.Duration, error) {
	if !c.IsSet("timeout") {
		return 0, nil
	}
	d, err := time.ParseDuration(c.String("timeout"))
	if err != nil {
		d, err = time.ParseDuration(c.String("timeout") + "s")
	}
	if err != nil || d < 0 {
		return 0, fault.New(fault.Usage, "--timeout %s is not a length of time, such as 30s or 5m", c.String("timeout"))
	}
	return max(d, time.Nanosecond), nil
}

func withTimeout(c *cli.Context) (context.Context, context.CancelFunc, error) {
	d, err := timeout(c)
	if d == 0 {
		return c.Context, func() {}, err
	}
	ctx, cancel := context.WithTimeout(c.Context, d)
	return ctx, cancel, nil
}
