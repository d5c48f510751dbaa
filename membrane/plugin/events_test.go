package plugin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/plugin/internal/wire"
)

func TestAnEventCrossesTheWireWhole(t *testing.T) {
	at := time.Date(2027, 1, 2, 3, 4, 5, 6000, time.UTC)
	for _, event := range []membrane.Event{
		{Kind: membrane.Finished, Offset: 10},
		{
			Kind: membrane.Spent, Text: "\xff", ID: "\xfe", At: at, Offset: 99, Count: 3, ResetsAt: at.Add(time.Hour),
			Usage: membrane.Usage{Input: 1, Cached: 2, Output: 3, CostUSD: 0.5},
		},
	} {
		var arrived wire.Page_Event
		data, err := proto.Marshal(eventToWire(event, 10))
		if err == nil {
			err = proto.Unmarshal(data, &arrived)
		}
		if got := eventFromWire(&arrived, 10); err != nil || got != event {
			t.Errorf("got %+v (%v), want %+v", got, err, event)
		}
	}
}

func TestASubAgentsParentCrossesTheWire(t *testing.T) {
	want := membrane.Conversation{ID: "a", Home: "h", Dir: "d", Expected: true, Parent: "p", FilesDir: "f"}
	if got := conversationFromWire(conversationToWire(want)); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestAnEventWithNoOffsetGetsItsPages(t *testing.T) {
	want := membrane.Event{Kind: membrane.Replied, Text: "x", Offset: 7}
	if got := eventFromWire(&wire.Page_Event{Kind: "replied", Text: []byte("x")}, 7); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestTheLastTurnOfAPageWithNoOffsetsIsReadAgainAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "transcript")
	if err := os.WriteFile(path, []byte(strings.Repeat("prompted:old\nreplied:old\nfinished:\n", 50)+"prompted:new\nreplied:new\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	read := func(from int64) (membrane.Page, error) {
		page, err := membrane.ReadLines(path, from, func(line []byte) (membrane.EventKind, string) {
			kind, text, _ := strings.Cut(string(line), ":")
			return membrane.EventKind(kind), text
		})
		for i := range page.Events {
			page.Events[i].Offset = from
		}
		return page, err
	}
	page, _ := read(0)
	err := placeLastPrompt(page, 0, read)
	again, _ := read(page.Events[len(page.Events)-2].Offset)
	if err != nil || len(again.Events) != 2 {
		t.Errorf("read %d events again (%v)", len(again.Events), err)
	}
}
