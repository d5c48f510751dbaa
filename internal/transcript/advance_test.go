package transcript

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/membrane"
)

var epoch = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// folder holds a transcript for each id, whose lines are SECOND KIND ID AMOUNT.
type folder struct {
	t     *testing.T
	dir   string
	place Place
}

func (f *folder) Locate(c membrane.Conversation) (string, error) {
	return membrane.FindFile(f.dir, c.ID), nil
}

func (f *folder) Read(path string, from int64) (membrane.Page, error) {
	return membrane.ReadEvents(path, from, func(line []byte) []membrane.Event {
		field := append(strings.Fields(string(line)), "", "")
		second, _ := strconv.Atoi(field[0])
		amount, _ := strconv.Atoi(field[3])
		event := membrane.Event{At: epoch.Add(time.Duration(second) * time.Second), Kind: membrane.EventKind(field[1]), ID: field[2]}
		event.Usage = membrane.Usage{Output: int64(amount)}
		if event.Kind == membrane.Billed {
			event.Usage = membrane.Usage{CostUSD: float64(amount)}
		}
		return []membrane.Event{event}
	})
}

func (f *folder) add(file string, lines ...string) {
	path := filepath.Join(f.dir, file)
	old, _ := os.ReadFile(path)
	write(f.t, path, string(old)+strings.Join(lines, "\n")+"\n")
}

// expect reads on in a run that began at second 10, and is now in that conversation and file.
func (f *folder) expect(id, file, want string) {
	f.t.Helper()
	current := Current{Conversation: membrane.Conversation{ID: id}, Path: filepath.Join(f.dir, file), Started: epoch.Add(10 * time.Second)}
	passage, err := Advance(f, f.place, current)
	f.place = passage.Next
	var got []string
	for _, e := range passage.Events {
		told := strings.TrimPrefix(e.SubAgent+":"+string(e.Kind), ":")
		if e.Kind == membrane.Spent {
			told += fmt.Sprintf("=%d$%v", e.Usage.Output, e.Usage.CostUSD)
		}
		got = append(got, told)
	}
	if strings.Join(got, " ") != want || err != nil {
		f.t.Errorf("got %q and error %v, want %q", got, err, want)
	}
}

func TestEachEventIsTakenOnceAsARunChangesItsConversation(t *testing.T) {
	f := &folder{t: t, dir: t.TempDir()}
	f.expect("a", "a", "")
	f.add("a", "11 prompted")
	f.expect("a", "a", "prompted")
	f.add("a", "12 finished")
	f.add("b", "15 prompted", "16 failed")
	f.expect("b", "b", "finished prompted failed")
	f.add("a", "20 prompted")
	f.expect("a", "a", "prompted")
	f.add("old", "1 prompted", "2 finished", "25 prompted")
	f.expect("old", "old", "prompted")

	if err := os.Rename(filepath.Join(f.dir, "old"), filepath.Join(f.dir, "moved")); err != nil {
		t.Fatal(err)
	}
	f.add("moved", "26 finished")
	f.expect("old", "moved", "finished")
	f.add("after a rewind", "30 rewound")
	f.expect("old", "after a rewind", "rewound")
}

func TestTokensAndCostAreCountedOnce(t *testing.T) {
	f := &folder{t: t, dir: t.TempDir()}
	f.add("a", "11 spent m1 5", "11 spent m1 5")
	f.expect("a", "a", "spent=5$0")
	f.add("a", "12 spent m1 7", "13 spent m2 7", "14 billed - 3")
	f.expect("a", "a", "spent=2$0 spent=7$0 spent=0$3")
	f.add("a", "15 billed - 4")
	f.expect("a", "a", "spent=0$1")
}

func TestASubAgentsEventsComeInTheirPlace(t *testing.T) {
	f := &folder{t: t, dir: t.TempDir()}
	f.add("a", "11 began", "14 delegated x", "16 finished")
	f.add("x", "5 finished", "12 delegated y", "13 finished")
	f.expect("a", "a", "began delegated x:delegated x:finished finished")
	f.add("y", "17 spent m 1")
	f.expect("a", "a", "y:spent=1$0")
}
