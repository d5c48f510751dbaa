package state

import (
	"context"

	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
)

// withTranscript reads only what the record does not know yet.
func (s subject) withTranscript(ctx context.Context, cli CLIEvidence) CLIEvidence {
	r, m := *s.record, s.provider.Membrane(ctx)
	r.Follow(cli.Signal.Conversation)
	c := r.Conversation
	cli.Transcript = c.Transcript
	if c.ID != "" && c.Transcript == "" {
		cli.Transcript, _ = m.Locate(membrane.Conversation{ID: c.ID, Home: c.Home, Dir: r.Dir}) // the next look tries again
	}
	if !cli.Traits.Reads {
		return cli
	}
	if !c.Used {
		cli.HasPrompt = transcript.Has(m, transcript.Cursor{Path: cli.Transcript}, membrane.Prompted)
	}
	if !r.Run.Ready && r.Run.Prompt != "" && cli.Reading.State == membrane.Idle {
		cli.FirstTurnOver = transcript.Has(m, transcript.Cursor{Path: cli.Transcript, Offset: r.Run.Offset}, membrane.Finished, membrane.Failed)
	}
	return cli
}
