package agent

import (
	"context"
	"fmt"
	"os"
	"os/signal"
)

// Attach shows an agent on this terminal until the user detaches or the agent ends.
// Inside tmux it switches the client. It returns the agent's state afterwards.
func (s *Supervisor) Attach(name string) (*Look, error) {
	l, err := s.lookAt(name, gaze{})
	if err != nil {
		return nil, err
	}
	if l.State.Over() || l.Record.Run.Pane == nil {
		return l, l.reachable()
	}
	s.Providers.Close()
	client, switches := l.Record.Run.Pane.AttachCommand()
	client.Stdin, client.Stdout, client.Stderr = os.Stdin, os.Stdout, os.Stderr
	_, restore := signal.NotifyContext(context.Background(), os.Interrupt) // Ctrl-C is the client's
	err = client.Run()
	restore()
	if !switches {
		if after, _ := s.lookAt(name, gaze{}); after != nil && after.State.Over() {
			return after, nil
		}
	}
	if err != nil {
		return l, fmt.Errorf("cannot attach to %s: tmux: %w", name, err)
	}
	return l, nil
}
