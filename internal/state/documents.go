package state

import (
	"github.com/spawn/spawn/internal/child"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/transcript"
)

// Documents returns the reader for a provider whose transcripts are read whole. Its command sees
// the agent's own store, whatever this caller's variables say, and none of the caller's keys.
func (l Looker) Documents(p *provider.Provider, r *record.Record) transcript.Documents {
	env := l.Env.Basic()
	if name := p.Spec.Store.Env; name != "" {
		env = env.Without(name)
		if value := r.Conversation.HomeVar; value != "" {
			env = env.With(name + "=" + value)
		}
	}
	var cli child.Command
	if printer := r.Conversation.Printer; len(printer) > 0 {
		cli = child.Command{Path: printer[0], Args: printer[1:], Dir: r.Dir, Env: env}
	}
	return transcript.Documents{Rules: p.Spec.Transcript, CLI: cli}
}
