package turn

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
)

// Reply returns what the agent said at the end of a turn that is done. That is "" if its provider has no transcripts.
func Reply(ctx context.Context, looker state.Looker, r *record.Record, turn ledger.Turn) (string, error) {
	span := turn.Reply
	if span.Path == "" {
		return "", nil
	}
	p, err := looker.Providers.Get(ctx, r.Settings.Provider)
	if err != nil {
		return "", err
	}
	m := p.Membrane(ctx)
	if transcript.Size(span.Path) == 0 { // it has moved, or gone
		span.Path, _ = m.Locate(membrane.Conversation{ID: span.Conversation, Home: r.Conversation.Home, Dir: r.Dir, FilesDir: looker.Store.FilesDir(r.Name), Expected: true})
	}
	if p.Spec.Transcript.Whole() {
		doc, err := openDocument(ctx, looker.Documents(p, r), span.Conversation, span.Path)
		if reply, found := doc.Reply(span); found || err != nil {
			return reply, err
		}
	} else if transcript.Size(span.Path) > span.Through {
		return transcript.ReplyBetween(m, span.Path, span.From, span.Through)
	}
	return "", fmt.Errorf("the transcript with the reply to %s's turn %d is no longer there (%s)", r.Name, turn.ID, turn.Reply.Path)
}

// openDocument tries again for a while, since the CLI may be writing it.
func openDocument(ctx context.Context, documents transcript.Documents, id, path string) (transcript.Document, error) {
	const patience, pause = 2 * time.Second, 50 * time.Millisecond
	for began := time.Now(); ; {
		doc, err := documents.Open(ctx, id, path)
		if err == nil {
			return doc, nil
		}
		if time.Since(began) > patience || deadline.Sleep(ctx, pause) != nil {
			return doc, fmt.Errorf("cannot read the transcript of conversation %s: %w", id, err)
		}
	}
}

// ReadReply returns the reply of the turn with that number, or with 0 that of the latest. It is an error unless that turn is done.
func ReadReply(ctx context.Context, looker state.Looker, look *state.Look, id int) (string, error) {
	p, err := readingProvider(ctx, looker, look)
	if err != nil {
		return "", err
	}
	if id != 0 {
		return replyTo(ctx, looker, look, id)
	}
	if latest := look.Record.Ledger.Latest(); latest != nil && latest.Outcome != fate.Done && !latest.Rewound {
		return "", noReply(look.Status, latest.Turn)
	}
	// The transcript has the last word, since a person may have rewound it, or moved to another.
	last, err := lastExchanges(ctx, looker, p, look.Record, 1)
	switch {
	case err != nil:
		return "", err
	case len(last) == 0:
		return "", look.Fault(fault.Failed, "%s has not replied in this conversation yet", look.Name)
	case ledger.OutcomeOf(last[0].End.Kind).Bad():
		return "", look.Fault(fault.Failed, "%s's last turn has no reply: %s", look.Name, cmp.Or(last[0].End.Text, string(last[0].End.Kind)))
	case last[0].Reply == "":
		return "", look.Fault(fault.Failed, "%s has not replied to its last prompt", look.Name)
	}
	return last[0].Reply, nil
}

func replyTo(ctx context.Context, looker state.Looker, look *state.Look, id int) (string, error) {
	turn, err := looker.Store.Turn(look.Record, id)
	if err != nil {
		return "", err
	}
	if turn.Outcome != fate.Done {
		return "", noReply(look.Status, turn.Turn)
	}
	return Reply(ctx, looker, look.Record, turn)
}

func noReply(s agent.Status, turn fate.Turn) error {
	if turn.Outcome.Final() {
		return badTurn(s, turn)
	}
	s.Turn = &turn
	return s.Fault(fault.Failed, "%s's %s, so it has no reply yet; `spawn wait %[1]s --turn %[3]d` waits for it", s.Name, turn.Summary(), turn.ID)
}

func readingProvider(ctx context.Context, looker state.Looker, look *state.Look) (*provider.Provider, error) {
	p, err := looker.Providers.Get(ctx, look.Provider)
	if err != nil {
		return nil, err
	}
	if !p.Spec.Reads() {
		return nil, fault.New(fault.Usage, "spawn cannot read %s's transcripts; `spawn read %s` prints the screen", look.Provider, look.Name)
	}
	return p, nil
}

func lastExchanges(ctx context.Context, looker state.Looker, p *provider.Provider, r *record.Record, n int) ([]transcript.Exchange, error) {
	c := r.Conversation
	if !p.Spec.Transcript.Whole() {
		return transcript.LastExchanges(p.Membrane(ctx), c.Transcript, n)
	}
	if !c.Used {
		return nil, nil
	}
	doc, err := openDocument(ctx, looker.Documents(p, r), c.ID, c.Transcript)
	if err != nil {
		return nil, err
	}
	return transcript.LastExchanges(doc, "", n)
}
