package turn

import (
	"context"
	"strings"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/ledger"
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
	m, err := reader(ctx, looker, look)
	if err != nil {
		return nil, err
	}
	found, err := transcript.LastExchanges(m, look.Record.Conversation.Transcript, n)
	exchanges := make([]Exchange, len(found))
	for i, e := range found {
		exchanges[i] = Exchange{Prompt: strings.TrimSpace(e.Prompt), Reply: e.Reply, Outcome: ledger.OutcomeOf(e.End.Kind)}
		switch last := i == len(found)-1; {
		case last && look.Record.Ledger.InTurn():
			exchanges[i].Outcome = fate.Running
		case e.End.Kind == "":
			exchanges[i].Outcome = fate.Unknown
		case e.End.Kind != membrane.Finished:
			exchanges[i].Error = e.End.Text
		}
	}
	return exchanges, err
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
