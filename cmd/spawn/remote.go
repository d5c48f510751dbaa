package main

import (
	"context"
	"errors"

	"github.com/spawn/spawn/internal/handoff/receiver"
	"github.com/spawn/spawn/internal/ops"
	"github.com/spawn/spawn/internal/remote"
)

// showRemote gives this terminal, or these streams, to a request on another host.
func (s *session) showRemote(ctx context.Context, session *ops.RemoteSession) error {
	s.release()
	streams := remote.Streams{Stdout: s.stdout, Stderr: s.stderr}
	if session.ReadsStdin {
		streams.Stdin = s.stdin
	}
	code, err := session.Show(ctx, streams, s.json)
	if err == nil && code != 0 {
		return receiver.Exit(code)
	}
	return err
}

// serveRemote carries out a request from another host's spawn.
func (s *session) serveRemote(ctx context.Context, args []string) int {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	envelope, err := remote.Open(args, s.stdin, hangUp)
	if err == nil {
		err = s.serve(ctx, envelope)
	}
	return remote.ExitCode(s.exit(err), err)
}

func (s *session) serve(ctx context.Context, e remote.Envelope) error {
	s.caller.Origin, s.json = e.Origin, e.JSON || !e.Foreground
	s.caller.Env = remote.WithUsualDirs(s.caller.Env)
	if e.Framed {
		s.stderr, s.caller.Terminal.Output = remote.Framer(s.stdout), false
	}
	if err := s.open(); err != nil {
		return err
	}
	if !e.Foreground {
		err := s.ops.Serve(ctx, s.caller, e, s.stdout)
		if err != nil && !errors.Is(err, remote.ErrOtherVersion) {
			return receiver.Exit(1) // the reply has the reason
		}
		return err
	}
	request, err := ops.OpenForeground(e)
	switch {
	case err != nil:
		return err
	case request.Launch != nil:
		return s.runLaunch(ctx, *request.Launch)
	}
	return s.runAttach(ctx, *request.Attach)
}
