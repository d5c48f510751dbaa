package transcript

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/spawn/spawn/membrane"
)

// scriptReader reads transcripts whose lines are KIND, KIND:TEXT or KIND*COUNT:TEXT.
type scriptReader struct {
	lowest  int64 // where the earliest read began
	unplace bool  // give every event the page's offset, as for a plugin that sends none
}

func (r *scriptReader) Read(path string, from int64) (membrane.Page, error) {
	r.lowest = min(r.lowest, from)
	page, err := membrane.ReadEvents(path, from, func(line []byte) []membrane.Event {
		head, text, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), ":")
		kind, digits, _ := strings.Cut(head, "*")
		count, _ := strconv.Atoi(digits)
		if kind == "" {
			return nil
		}
		return []membrane.Event{{Kind: membrane.EventKind(kind), Text: text, Count: count}}
	})
	for i := range page.Events {
		if r.unplace {
			page.Events[i].Offset = from
		}
	}
	return page, err
}

// script puts each word on a line, and many lines with no event for "...".
func script(words string) string {
	return strings.ReplaceAll(strings.Join(strings.Fields(words), "\n")+"\n", "...\n", padding)
}

func expectExchanges(t *testing.T, r Reader, path string, n int, want string) {
	t.Helper()
	exchanges, err := LastExchanges(r, path, n)
	var got []string
	for _, e := range exchanges {
		got = append(got, fmt.Sprintf("%s=%s/%s", e.Prompt, e.Reply, e.End.Kind))
	}
	if err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

const turnA, turnB = "began prompted:a replied:A finished ", "began prompted:b replied:B finished "

func TestLastExchangesPairEachPromptWithItsOwnReply(t *testing.T) {
	for name, c := range map[string]struct {
		events string
		n      int
		want   string
	}{
		"empty":                 {"", 1, ""},
		"none asked for":        {turnA, 0, ""},
		"fewer than asked":      {turnA + turnB, 9, "a=A/finished b=B/finished"},
		"only the last":         {turnA + turnB, 1, "b=B/finished"},
		"no old reply":          {turnA + "began prompted:b failed:why", 1, "b=/failed"},
		"still running":         {turnA + "began prompted:b", 2, "a=A/finished b=/"},
		"never ended":           {"began prompted:a " + turnB, 2, "a=/ b=B/finished"},
		"after the last call":   {"prompted:a replied:no acted replied:do queued:x spent replied:ne finished", 1, "a=done/finished"},
		"retried":               {"prompted:a replied:A retried replied:A finished", 1, "a=A/finished"},
		"joined":                {"began prompted:a replied:no prompted:b replied:B finished", 2, "a=B/finished b=B/finished"},
		"paused":                {"began prompted:a replied:A finished paused", 1, "a=A/"},
		"woken":                 {"began prompted:a replied:no paused began replied:A finished", 1, "a=A/finished"},
		"woken and silent":      {turnA + "began acted finished", 1, "a=A/finished"},
		"cut short for good":    {"began prompted:a interrupted paused finished", 1, "a=/interrupted"},
		"no mark for a start":   {"prompted:a replied:A finished prompted:b replied:B", 2, "a=A/finished b=B/"},
		"rewound":               {turnA + turnB + "rewound*1", 1, "a=A/finished"},
		"rewound twice":         {turnA + turnB + turnB + "rewound*1 " + turnB + "rewound*2 prompted:c", 9, "a=A/finished c=/"},
		"rewound to the start":  {turnA + "rewound*5", 1, ""},
		"across several tails":  {turnA + "... began prompted:b replied:do ... replied:ne finished ...", 2, "a=A/finished b=done/finished"},
		"rewound across a tail": {turnA + "... " + turnB + "... rewound*1", 1, "a=A/finished"},
	} {
		t.Run(name, func(t *testing.T) {
			path := newTranscript(t, script(c.events))
			expectExchanges(t, &scriptReader{}, path, c.n, c.want)
			expectExchanges(t, &scriptReader{unplace: true}, path, c.n, c.want)
		})
	}
}

func TestLastExchangesReadOnlyTheTailThatTheyNeed(t *testing.T) {
	path := newTranscript(t, script(turnA+"... "+turnB))
	reader := &scriptReader{lowest: Size(path)}
	expectExchanges(t, reader, path, 1, "b=B/finished")
	if read := Size(path) - reader.lowest; read > 256<<10 {
		t.Errorf("read %d bytes", read)
	}
}

func TestLastExchangesGoOnIntoWhatATranscriptInherits(t *testing.T) {
	base := newTranscript(t, script(turnA+turnB))
	path := newTranscript(t, fmt.Sprintf("inherited*%d:%s\nrewound\nbegan\nprompted:c\n", len(script(turnA)), base))
	expectExchanges(t, &scriptReader{}, path, 9, "a=A/finished c=/")

	write(t, path, fmt.Sprintf("inherited*999:%s\nprompted:c\n", path))
	expectExchanges(t, &scriptReader{}, path, 9, "c=/")
}

func TestReplyBetweenKeepsToItsTurn(t *testing.T) {
	path := newTranscript(t, script(turnA+turnB+turnA))
	from, through := int64(len(script(turnA+"began"))), int64(len(script(turnA+"began prompted:b replied:B")))
	if got, err := ReplyBetween(&scriptReader{}, path, from, through); got != "B" || err != nil {
		t.Errorf("got %q (%v)", got, err)
	}
	if got, err := ReplyBetween(&scriptReader{unplace: true}, path, from, from); got != "B" || err != nil {
		t.Errorf("with no offsets, got %q (%v)", got, err)
	}
}

func TestExchangesReportAMembraneThatCannotRead(t *testing.T) {
	path := newTranscript(t, script(turnA))
	_, exchangesErr := LastExchanges(membrane.Base{}, path, 1)
	_, replyErr := ReplyBetween(membrane.Base{}, path, 0, 9)
	if !errors.Is(exchangesErr, errors.ErrUnsupported) || !errors.Is(replyErr, errors.ErrUnsupported) {
		t.Errorf("got %v and %v", exchangesErr, replyErr)
	}
}
