package grok

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spawn/spawn/membrane"
)

const updatesFile = "updates.jsonl"

// The kinds of update that are read.
const (
	userMessage      = "user_message_chunk"
	agentMessage     = "agent_message_chunk"
	toolCall         = "tool_call"
	toolCallUpdate   = "tool_call_update"
	retryState       = "retry_state"
	turnCompleted    = "turn_completed"
	subAgentSpawned  = "subagent_spawned"
	subAgentFinished = "subagent_finished"
	rewindMarker     = "rewind_marker"
)

type update struct {
	at time.Time

	Kind    string `json:"sessionUpdate"`
	Content struct {
		Text string
		Meta struct {
			Shell       string `json:"bash_command"`
			DisplayText string
		} `json:"_meta"`
	}
	Meta struct {
		PromptIndex                      *int
		HideFromScrollback, Interjection bool
	} `json:"_meta"`
	Type, Reason, Status, Error string

	StopReason  string `json:"stop_reason"`
	AgentResult string `json:"agent_result"`
	Usage       usage

	SubAgent   string `json:"child_session_id"`
	WillWake   bool   `json:"will_wake"`
	DurationMS int64  `json:"duration_ms"`
	RewoundTo  int    `json:"target_prompt_index"`
}

type usage struct {
	InputTokens, CachedReadTokens, OutputTokens int64 // the first takes in the second
	CostUSDTicks                                int64
	UsageIsIncomplete                           bool
}

func (u usage) events() []membrane.Event {
	const ticksPerDollar = 1e10
	spent := membrane.Usage{
		Input: u.InputTokens - u.CachedReadTokens, Cached: u.CachedReadTokens, Output: u.OutputTokens, CostUSD: float64(u.CostUSDTicks) / ticksPerDollar,
	}
	if spent == (membrane.Usage{}) {
		return nil
	}
	return []membrane.Event{{Kind: membrane.Spent, Usage: spent}}
}

// decode returns an update of no kind for a damaged line.
func decode(line []byte) update {
	var entry struct {
		Timestamp int64
		Params    struct {
			Update update
			Meta   struct{ AgentTimestampMS int64 } `json:"_meta"`
		}
	}
	membrane.DecodeLine(line, &entry)
	u := entry.Params.Update
	if ms := cmp.Or(entry.Params.Meta.AgentTimestampMS, entry.Timestamp*1000); ms != 0 {
		u.at = time.UnixMilli(ms).UTC()
	}
	return u
}

// updates yields those of the given kinds, and does not decode the other lines.
func updates(lines membrane.Earlier, kinds ...string) iter.Seq[update] {
	return func(yield func(update) bool) {
		for line := range lines {
			_, rest, _ := bytes.Cut(line, []byte(`"sessionUpdate":"`))
			kind, _, _ := bytes.Cut(rest, []byte(`"`))
			if slices.Contains(kinds, string(kind)) && !yield(decode(line)) {
				return
			}
		}
	}
}

// session is the folder of a transcript that is being read.
type session struct {
	folder    string
	subAgents func() []subAgent
}

// Read parses updates.jsonl.
func (Grok) Read(path string, from int64) (membrane.Page, error) {
	s := session{folder: filepath.Dir(path)}
	s.subAgents = sync.OnceValue(s.listSubAgents)
	return membrane.ReadInContext(path, from, func(line []byte, earlier membrane.Earlier) []membrane.Event {
		u := decode(line)
		return membrane.Stamped(u.at, s.events(u, earlier))
	})
}

func (s session) events(u update, earlier membrane.Earlier) []membrane.Event {
	switch {
	case u.isPrompt() && u.Meta.Interjection:
		return []membrane.Event{{Kind: membrane.Prompted, Text: u.asTyped()}}
	case u.isPrompt():
		return []membrane.Event{{Kind: membrane.Began}, {Kind: membrane.Prompted, Text: u.asTyped()}}
	case u.Kind == userMessage && u.Content.Text != "":
		return []membrane.Event{{Kind: membrane.Began}}
	case u.Kind == agentMessage:
		return []membrane.Event{{Kind: membrane.Replied, Text: u.Content.Text}}
	case u.Kind == toolCall:
		return []membrane.Event{{Kind: membrane.Acted}}
	case u.isRetry():
		return []membrane.Event{{Kind: membrane.Retried}}
	case u.Kind == turnCompleted:
		return slices.Concat(s.correctedReply(earlier), u.Usage.events(), []membrane.Event{s.ending(u, earlier)})
	case u.Kind == subAgentSpawned:
		return []membrane.Event{{Kind: membrane.Delegated, ID: u.SubAgent}}
	case u.Kind == subAgentFinished:
		return s.subAgentEnd(u, earlier)
	case u.Kind == rewindMarker:
		return []membrane.Event{{Kind: membrane.Rewound, Count: promptsFrom(u.RewoundTo, earlier)}}
	}
	return nil
}

// isPrompt leaves out a shell line, and the message with which grok wakes itself.
func (u update) isPrompt() bool {
	return u.Kind == userMessage && u.Content.Text != "" && !u.Meta.HideFromScrollback && u.Content.Meta.Shell == ""
}

func (u update) asTyped() string { return cmp.Or(u.Content.Meta.DisplayText, u.Content.Text) }

func (u update) isRetry() bool { return u.Kind == retryState && u.Type == "retrying" }

func (s session) ending(u update, earlier membrane.Earlier) membrane.Event {
	switch u.StopReason {
	case "end_turn":
		if wakeIsDue(earlier) || s.hasSubAgentAtWork(u, earlier) {
			return membrane.Event{Kind: membrane.Paused}
		}
		return membrane.Event{Kind: membrane.Finished}
	case "cancelled", "interrupted":
		return membrane.Event{Kind: membrane.Interrupted, Text: u.AgentResult}
	case "rate_limit":
		limited := membrane.Event{Kind: membrane.Limited, Text: u.AgentResult}
		for before := range updates(earlier, retryState, userMessage) {
			limited.Text = cmp.Or(limited.Text, before.Reason)
			break
		}
		return limited
	}
	return membrane.Event{Kind: membrane.Failed, Text: cmp.Or(u.AgentResult, u.StopReason)}
}

// correctedReply replaces the reply of a turn whose last response was asked for again. grok runs the text of
// every attempt together in one update, and keeps the last attempt's alone only in its chat history.
func (s session) correctedReply(earlier membrane.Earlier) []membrane.Event {
	var said string
	for u := range updates(earlier, agentMessage, retryState, toolCall, userMessage, turnCompleted) {
		if u.Kind == agentMessage {
			said = u.Content.Text + said
			continue
		}
		if !u.isRetry() || said == "" {
			break
		}
		if kept := s.keptEndOf(said); kept != "" && kept != said {
			return []membrane.Event{{Kind: membrane.Retried}, {Kind: membrane.Replied, Text: kept}}
		}
		break
	}
	return nil
}

// keptEndOf returns the longest message in the chat history with which the text ends, or "".
func (s session) keptEndOf(text string) (kept string) {
	for line := range membrane.Lines(filepath.Join(s.folder, "chat_history.jsonl")) {
		var message struct{ Type, Content string }
		membrane.DecodeLine(line, &message)
		if message.Type == "assistant" && len(message.Content) > len(kept) && strings.HasSuffix(text, message.Content) {
			kept = message.Content
		}
	}
	return kept
}

// promptsFrom counts the prompts from that index on that no earlier rewind has taken back.
func promptsFrom(index int, earlier membrane.Earlier) (count int) {
	takenBackFrom, joined := math.MaxInt, 0
	for u := range updates(earlier, userMessage, rewindMarker) {
		switch its := u.Meta.PromptIndex; {
		case u.Kind == rewindMarker:
			takenBackFrom = min(takenBackFrom, u.RewoundTo)
		case u.Meta.Interjection:
			joined++
		case its == nil:
		case *its < index:
			return count
		case *its >= takenBackFrom:
			joined = 0
		case u.isPrompt():
			count, joined = count+joined+1, 0
		}
	}
	return count
}
