package state

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
)

// withTranscript reads only what the record does not know yet.
func (s subject) withTranscript(ctx context.Context, cli CLIEvidence) CLIEvidence {
	r, m := *s.record, s.provider.Membrane(ctx)
	r.Follow(cli.Signal.Conversation)
	c := r.Conversation
	if cli.Traits.Reads && r.Ledger.Place.Offset == 0 && transcript.IsFolder(c.Transcript) {
		c.Transcript = "" // an earlier version of its membrane left that on record
	}
	current := transcript.Current{
		Conversation: membrane.Conversation{ID: c.ID, Home: c.Home, Dir: r.Dir, FilesDir: s.filesDir},
		Path:         c.Transcript, Offset: r.Run.Offset, Started: r.Run.Started,
	}
	place := r.Ledger.Place
	// A CLI may move the transcript of a conversation that changes its folder.
	current.Expected = place.Conversation == c.ID && place.Offset > 0 && transcript.Size(c.Transcript) == 0
	if c.ID != "" && (c.Transcript == "" || current.Expected || s.relocate) {
		found, _ := m.Locate(current.Conversation) // the next look tries again
		current.Path = cmp.Or(found, c.Transcript)
	}
	cli.Transcript = current.Path
	if !cli.Traits.Reads {
		return cli
	}
	if s.provider.Spec.Transcript.Whole() {
		return s.withDocument(ctx, cli, current, c.Used)
	}
	if !c.Used {
		cli.HasPrompt = transcript.Has(m, transcript.Cursor{Path: cli.Transcript}, membrane.Prompted)
	}
	passage, err := transcript.Advance(m, place, current)
	cli.Unread = err
	if err != nil {
		notes.Tellf(ctx, "cannot read the transcript of %s: %v", r.Name, err)
		return cli
	}
	cli.Passage = &passage
	return cli
}

// withDocument gives no passage for a document that cannot be read, so that no turn ends for want of it.
func (s subject) withDocument(ctx context.Context, cli CLIEvidence, current transcript.Current, used bool) CLIEvidence {
	const longestWrite = 2 * time.Second
	books := s.record.Ledger
	passage, err := s.whole.Advance(ctx, books.Place, current)
	cli.Unread = err
	_, changed := transcript.Stamp(current.Path)
	switch {
	case err == nil:
		cli.Passage, cli.HasPrompt = &passage, passage.Next.Conversation == current.ID && passage.Next.Document.Prompts > 0
	case !used && !books.InTurn(): // a CLI may know nothing of a conversation until its first prompt
		cli.Passage = &passage
	case errors.Is(err, membrane.ErrHalfWritten) && time.Since(changed) < longestWrite:
	default:
		notes.Tellf(ctx, "cannot read the transcript of %s: %v", s.record.Name, err)
	}
	return cli
}
