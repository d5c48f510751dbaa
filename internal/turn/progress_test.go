package turn

import (
	"testing"

	"github.com/spawn/spawn/membrane"
)

var acted, turnFinished = membrane.Event{Kind: membrane.Acted}, membrane.Event{Kind: membrane.Finished}

func prompted(text string) membrane.Event { return membrane.Event{Kind: membrane.Prompted, Text: text} }
func queued(text string) membrane.Event   { return membrane.Event{Kind: membrane.Queued, Text: text} }
func replied(text string) membrane.Event  { return membrane.Event{Kind: membrane.Replied, Text: text} }
func failed(text string) membrane.Event   { return membrane.Event{Kind: membrane.Failed, Text: text} }

func TestProgressFollowsItsOwnPromptOnly(t *testing.T) {
	type events = []membrane.Event
	type summary struct {
		queued, begun, over, overtaken bool
		reply, failure                 string
	}
	const text = "visit the café"
	own := prompted(text)
	for name, c := range map[string]struct {
		events events
		want   summary
	}{
		"another's turn":         {events{queued("other"), prompted("other"), replied("no"), turnFinished}, summary{}},
		"queued behind a turn":   {events{queued(text), queued("other"), replied("no"), turnFinished}, summary{queued: true}},
		"tidied by the agent":    {events{prompted("visit\n the\u200b cafe\u0301")}, summary{begun: true}},
		"wrapped by the agent":   {events{prompted("<query>" + text + "</query>")}, summary{begun: true}},
		"only a part of it":      {events{prompted("visit the")}, summary{}},
		"reply in pieces":        {events{own, replied(" do"), replied("ne\n"), turnFinished}, summary{begun: true, over: true, reply: "done"}},
		"reply after a tool":     {events{own, replied("looking"), acted, replied("done")}, summary{begun: true, reply: "done"}},
		"failure":                {events{own, failed("overloaded")}, summary{begun: true, over: true, failure: "overloaded"}},
		"the next turn is apart": {events{own, replied("done"), turnFinished, own, replied("no"), failed("no")}, summary{begun: true, over: true, overtaken: true, reply: "done"}},
	} {
		// Events arrive in batches of any size.
		for split := range c.events {
			p := progress{fingerprint: fingerprint(text)}.after(c.events[:split]).after(c.events[split:])
			if got := (summary{p.queued, p.begun, p.over, p.overtaken, p.reply(), p.failure}); got != c.want {
				t.Errorf("%s, split at %d: got %+v, want %+v", name, split, got, c.want)
			}
		}
	}
}
