package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/remote"
	"github.com/spawn/spawn/membrane/handoff/receiver"
)

// forward runs this command line on the host that --host names.
func (s *session) forward(c *cli.Context) error {
	if s.envelope.Host != "" {
		return fault.New(fault.Usage, "a host does not pass a command on to another")
	}
	caller := s.launcher.Caller
	call := remote.Call{Host: c.String("host"), Args: s.line.words("--host"), Agent: caller.Asks(), Stdout: s.stdout, Stderr: s.stderr}
	verb := append(slices.Clone(s.line.command), "launch")[0]
	stays := verb == "launch" && !c.Bool("detach") && !c.Bool("no-wait") && !c.Bool("dry-run") && !c.Bool("json")
	switch {
	case verb == "send" && slices.Contains(s.line.operands, "-"), stays && !s.inTerminal && !c.IsSet("name") && len(s.line.operands) == 0:
		call.Stdin = s.stdin
	case !slices.Contains([]string{"launch", "attach", "approve", "answer", "restart", "restore"}, verb), caller.NotPerson() != "":
	case s.outTerminal && (stays || verb == "attach"), verb == "approve":
		call.Terminal = remote.Interactive
	default:
		call.Terminal = remote.Vouching
	}
	s.close()
	code, err := remote.Run(c.Context, s.launcher.Paths, call)
	if err == nil && code != 0 {
		return receiver.Exit(code)
	}
	return err
}

// serveRemote is the far side of forward.
func (s *session) serveRemote(args []string) int {
	var err error
	if s.envelope, err = remote.Open(args); err != nil {
		return remote.ExitCode(s.exit(err), err)
	}
	if s.envelope.Framed {
		s.stderr, s.outTerminal = remote.Framer(s.stdout), false
	}
	return remote.ExitCode(s.exit(s.dispatch(s.envelope.Args)), nil)
}
