// Package child runs a helper program, such as tmux or git, for no longer than a context allows.
package child

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// Command is a program to run, with its whole environment.
type Command struct {
	Path  string
	Args  []string
	Env   []string
	Dir   string
	Stdin string

	// Limit, if set, is how many bytes it may print. More is an error.
	Limit int
	// Discard is for a command whose exit code is all that matters.
	Discard bool
	// Done is text that the command prints only when it has succeeded. If it is set, Run returns at that, and not at the exit.
	Done string
	// Started, if set, is called with the command's pid. It returns what to do before the kill, should ctx end.
	Started func(pid int) (beforeKill func())
}

// Output is what a command printed.
type Output struct {
	Stdout string
	Stderr string // without the spaces at its ends
}

// Run returns the command's output, also when it fails. When ctx ends, it kills the
// command and returns ctx's error at once, though a suspended server may still hold the pipes.
func (c Command) Run(ctx context.Context) (Output, error) {
	if err := ctx.Err(); err != nil {
		return Output{}, err
	}
	var stderr bytes.Buffer
	stdout := &watchedOutput{awaited: c.Done, limit: c.Limit, seen: make(chan string, 1)}
	cmd := exec.Command(c.Path, c.Args...)
	cmd.Env = append([]string{}, c.Env...) // nil would mean this process's own
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, stdout, &stderr
	cmd.WaitDelay = time.Second // a daemon that it has started may keep the pipes for good
	if c.Discard {
		cmd.Stdout = nil
	}
	if c.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.Stdin)
	}
	if err := cmd.Start(); err != nil {
		return Output{}, err
	}
	beforeKill := func() {}
	if c.Started != nil {
		beforeKill = c.Started(cmd.Process.Pid)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-ctx.Done():
		beforeKill()
		_ = cmd.Process.Kill() // it fails only for one that has ended
		return Output{}, ctx.Err()
	case text := <-stdout.seen:
		return Output{Stdout: text}, nil
	case err := <-ended:
		if stdout.tooLong != nil {
			return Output{}, stdout.tooLong
		}
		if errors.Is(err, exec.ErrWaitDelay) {
			err = nil
		}
		return Output{Stdout: stdout.text.String(), Stderr: strings.TrimSpace(stderr.String())}, err
	}
}

// watchedOutput collects what is written, and sends it on seen once it holds the awaited text.
type watchedOutput struct {
	text    strings.Builder
	awaited string
	seen    chan string
	limit   int
	tooLong error
}

func (w *watchedOutput) Write(data []byte) (int, error) {
	if w.limit > 0 && w.text.Len()+len(data) > w.limit {
		w.tooLong = fmt.Errorf("it printed more than %d bytes", w.limit)
		return 0, w.tooLong // which closes the pipe
	}
	unsearched := max(w.text.Len()-len(w.awaited), 0)
	w.text.Write(data)
	if w.awaited != "" && strings.Contains(w.text.String()[unsearched:], w.awaited) {
		w.awaited = ""
		w.seen <- w.text.String()
	}
	return len(data), nil
}
