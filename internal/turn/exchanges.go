package turn

import (
	"context"
	"strings"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
)

// Exchange is a prompt and its reply, as the transcript has them.
type Exchange struct {
	Prompt  string       `json:"prompt"`
	Reply   string       `json:"reply"`
	Outcome fate.Outcome `json:"outcome"`
	Error   string       `json:"error"`
}

// ReadExchanges returns the last n of the agent's conversation, oldest first.
func ReadExchanges(ctx context.Context, looker state.Looker, look *state.Look, n int) ([]Exchange, error) {
	p, err := readingProvider(ctx, looker, look)
	if err != nil {
		return nil, err
	}
	found, err := lastExchanges(ctx, looker, p, look.Record, n)
	if err != nil {
		return nil, err
	}
	booked, err := bookedTurns(looker.Store, look.Record, found)
	exchanges := make([]Exchange, len(found))
	for i, e := range found {
		exchanges[i] = Exchange{Prompt: strings.TrimSpace(e.Prompt), Reply: e.Reply, Outcome: ledger.OutcomeOf(e.End.Kind)}
		switch turn, known := booked[e.Offset]; {
		case known:
			exchanges[i].Outcome, exchanges[i].Error = turn.Outcome, turn.Error
		case e.End.Kind == "":
			exchanges[i].Outcome = fate.Unknown
		case e.End.Kind != membrane.Finished:
			exchanges[i].Error = e.End.Text
		}
	}
	return exchanges, err
}

// bookedTurns returns the ledger's turns for those exchanges, by offset. It also knows of ends that no transcript shows, such as a crash.
func bookedTurns(store record.Store, r *record.Record, exchanges []transcript.Exchange) (map[int64]ledger.Turn, error) {
	starts := map[int64]string{}
	for _, e := range exchanges {
		starts[e.Offset] = e.Prompt
	}
	booked := map[int64]ledger.Turn{}
	book := func(turn ledger.Turn) {
		prompt, wanted := starts[turn.Reply.From]
		if wanted && turn.Reply.Conversation == r.Conversation.ID && ledger.Holds(prompt, turn.Start) {
			booked[turn.Reply.From] = turn
			delete(starts, turn.Reply.From)
		}
	}
	for _, turn := range r.Ledger.Open {
		book(turn)
	}
	for turn, err := range store.EndedTurns(r.Name) {
		if err != nil || len(starts) == 0 {
			return booked, err
		}
		book(turn)
	}
	return booked, nil
}

// Conversation returns exchanges as text, with each line of a prompt quoted.
func Conversation(exchanges []Exchange) string {
	var parts []string
	for _, e := range exchanges {
		parts = append(parts, "> "+strings.ReplaceAll(e.Prompt, "\n", "\n> "))
		if e.Reply != "" {
			parts = append(parts, e.Reply)
		}
		if e.Outcome != fate.Done {
			parts = append(parts, "["+strings.TrimSuffix(string(e.Outcome)+": "+e.Error, ": ")+"]")
		}
	}
	return strings.Join(parts, "\n\n")
}
