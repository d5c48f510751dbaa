package agent

import (
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/membrane"
)

// Output returns the agent's screen with its scrollback, or what was kept of them when it ended.
func (s *Supervisor) Output(name string) (string, error) {
	l, err := s.lookAt(name, gaze{})
	if err != nil {
		return "", err
	}
	output := s.Store.Output(name)
	switch {
	case l.State.Over() && output == "":
		return "", l.Fault(fault.NotRunning, "%s is not running (%s), and its screen was not kept", name, l.Summary())
	case l.State.Over():
	case l.Record.Run.Pane == nil:
		return "", l.reachable()
	default:
		output, err = l.Record.Run.Pane.History()
	}
	return membrane.ParseScreen(output).Text, err
}

// Screen is Output without the scrollback of an agent that is running.
func (s *Supervisor) Screen(name string) (string, error) {
	l, err := s.Look(name)
	if err != nil || l.pane == nil {
		return s.Output(name)
	}
	return l.Screen.Text, nil
}

// Reply returns what the agent last said, from its transcript.
func (s *Supervisor) Reply(name string) (string, error) {
	l, err := s.lookAt(name, gaze{})
	if err != nil {
		return "", err
	}
	p, err := s.Providers.Get(l.Provider)
	if err != nil {
		return "", err
	}
	if !p.Reads() {
		return "", fault.New(fault.Usage, "spawn cannot read %s's transcripts; `spawn read %s` prints the screen", l.Provider, name)
	}
	reply, err := lastReply(p, l.Record.Conversation.Transcript)
	if err == nil && reply == "" {
		err = l.Fault(fault.Failed, "%s has not replied in this conversation yet", name)
	}
	return reply, err
}
