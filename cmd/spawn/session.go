package main

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/ops"
	"github.com/spawn/spawn/internal/paths"
)

// session is one run of the command.
type session struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	caller         caller.Caller

	line line
	json bool

	noting sync.Mutex
	heard  map[string]time.Time

	// These are set by open, which help and completion scripts can do without.
	home string
	ops  *ops.Ops
}

func newSession() *session {
	return &session{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, caller: caller.Capture(), heard: map[string]time.Time{}}
}

func (s *session) open() error {
	p, err := paths.Find(s.caller.Env)
	if err == nil {
		s.openAt(p)
	}
	return err
}

func (s *session) openAt(p paths.Paths) {
	s.home, s.ops = p.Home, ops.New(p, builtIns(s.caller.Env), s.caller.Env)
}

// release ends any plugins.
func (s *session) release() {
	if s.ops != nil {
		s.ops.Release()
	}
}

// action opens the state folder for a command.
func (s *session) action(run cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := s.open(); err != nil {
			return err
		}
		return run(c)
	}
}
