package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/fate"
)

var noon = time.Date(2030, 5, 6, 12, 0, 0, 0, time.UTC)

func line(name, detail string, at time.Time) string {
	return string(Encode([]Event{{Time: at, Name: name, Kind: Prompted, Detail: detail}}))
}

// write adds text to the file of the hour in which it is taken to be written.
func write(t *testing.T, j Journal, written time.Time, text string) {
	t.Helper()
	file, err := os.OpenFile(j.file(written), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, events []Event, err error, want string) {
	t.Helper()
	var details []string
	for _, e := range events {
		details = append(details, e.Detail)
	}
	if got := strings.Join(details, " "); err != nil || got != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

func TestEventsAreReadInTheOrderOfTheirTimes(t *testing.T) {
	j := Journal{Dir: t.TempDir()}
	write(t, j, noon, line("a", "2", noon)+line("ab", "3", noon)+line("b", "a", noon.Add(30*time.Minute)))
	write(t, j, noon.Add(5*time.Hour), line("a", "5", noon.Add(5*time.Hour))+line("a", "1", noon.Add(-time.Hour).In(time.FixedZone("", 9*3600))))
	for want, filter := range map[string]Filter{
		"1 2 3 a 5": {},
		"1 2 5":     {Names: []string{"a"}},
		"a 5":       {Since: noon.Add(time.Minute)},
		"3 a":       {Names: []string{"b", "ab"}, Since: noon},
	} {
		events, err := j.Read(filter)
		expect(t, events, err, want)
	}
}

func TestALineTornAtAnyByteLosesOnlyItself(t *testing.T) {
	torn := line("a", "torn", noon)
	for cut := range len(torn) - 1 {
		j := Journal{Dir: t.TempDir()}
		write(t, j, time.Now(), line("a", "1", noon)+torn[:cut])
		err := j.Append([]byte(line("a", "2", noon)))
		events, readErr := j.Read(Filter{})
		expect(t, events, errors.Join(err, readErr), "1 2")
	}
}

func TestALineThatLacksOnlyItsNewlineIsNotAddedAgain(t *testing.T) {
	j, first := Journal{Dir: t.TempDir()}, line("a", "1", noon)
	began := time.Now()
	write(t, j, began, strings.TrimSuffix(first, "\n"))
	err := j.AppendMissing([]byte(first+line("a", "2", noon)), began)
	events, readErr := j.Read(Filter{})
	expect(t, events, errors.Join(err, readErr), "1 2")
}

func TestForeignLinesAndFilesAreSkipped(t *testing.T) {
	j := Journal{Dir: t.TempDir()}
	foreign := "null\n{}\n[1]\n\x00\x00\x00\n{\"event\":\"done\"}\n" + strings.Repeat("x", 1<<20) + "\n"
	write(t, j, noon, line("a", "1", noon)+foreign+strings.ReplaceAll(line("a", "2", noon), "\n", "\r\n"))
	err := os.WriteFile(filepath.Join(j.Dir, "copy.jsonl"), []byte(line("a", "copy", noon)), 0o600)
	events, readErr := j.Read(Filter{})
	expect(t, events, errors.Join(err, readErr), "1 2")
}

func TestNoFileFromBeforeThePeriodIsOpened(t *testing.T) {
	j := Journal{Dir: t.TempDir()}
	write(t, j, noon, line("a", "1", noon))
	err := os.Mkdir(j.file(noon.Add(-time.Hour)), 0o700) // reading it fails
	events, readErr := j.Read(Filter{Since: noon})
	expect(t, events, errors.Join(err, readErr), "1")
	if _, err := j.Read(Filter{}); err == nil {
		t.Error("a file that cannot be read is passed over in silence")
	}
}

func TestANewHourDeletesWhatIsOverThirtyDaysOld(t *testing.T) {
	j, now := Journal{Dir: t.TempDir()}, time.Now()
	old, kept := now.Add(-Retention-time.Hour), now.Add(-Retention+time.Minute)
	write(t, j, old, line("a", "old", old))
	write(t, j, kept, line("a", "kept", kept))
	notes := filepath.Join(j.Dir, "1999-notes.jsonl")
	err := errors.Join(os.WriteFile(notes, nil, 0o600), j.Append([]byte(line("a", "new", now))))
	events, readErr := j.Read(Filter{})
	_, statErr := os.Stat(notes)
	expect(t, events, errors.Join(err, readErr, statErr), "kept new")
}

func TestAFollowerMissesNothingAndRepeatsNothing(t *testing.T) {
	j := Journal{Dir: t.TempDir()}
	var position *Position
	next := func(want string) {
		t.Helper()
		events, after, err := j.Follow(Filter{Since: noon}, position)
		expect(t, events, err, want)
		position = after
	}
	yesterday, one := noon.Add(-24*time.Hour), noon.Add(time.Hour)
	write(t, j, yesterday, line("a", "old", yesterday))
	write(t, j, noon, line("a", "first", noon))
	next("first")
	next("")

	write(t, j, one, line("a", "next-hour", one))
	next("next-hour")
	write(t, j, noon, line("a", "slow-writer", noon))
	next("slow-writer")
	write(t, j, yesterday, line("a", "set-back", yesterday))
	write(t, j, yesterday.Add(-time.Hour), line("a", "further", yesterday.Add(-time.Hour)))
	next("further set-back")

	half := line("a", "halves", one)
	write(t, j, one, half[:20])
	next("")
	write(t, j, one, half[20:len(half)-1])
	next("halves")
	write(t, j, one, "\n"+half[:20]+"\n"+line("a", "after-torn", one))
	next("after-torn")

	if err := os.Remove(j.file(one)); err != nil {
		t.Fatal(err)
	}
	write(t, j, one, line("a", "anew", one))
	next("anew")
}

func TestATallyCountsEachTurnOnce(t *testing.T) {
	tokens := func(n int64) *fate.Usage { return &fate.Usage{Input: n} }
	end := func(name string, id int, outcome fate.Outcome, at time.Time, usage *fate.Usage) Event {
		return Event{Time: at, Name: name, Provider: "p", Kind: Kind(outcome), Turn: &fate.Turn{ID: id, Outcome: outcome, Usage: usage}}
	}
	running := &fate.Turn{ID: 1, Outcome: fate.Running, Started: &noon, Usage: tokens(5)}
	tally := NewTally()
	tally.Open("just-ended", "p", running)
	tally.Open("namesake", "p", running)
	tally.Open("resting", "p", &fate.Turn{ID: 1, Outcome: fate.Done, Usage: tokens(9)})
	tally.Open("unmetered", "p", nil)
	command, exit := end("a", 3, fate.Done, noon, tokens(100)), end("a", 2, fate.Failed, noon, tokens(10))
	command.Command, exit.Kind = true, Exited
	for _, e := range []Event{
		end("a", 1, fate.Done, noon, tokens(1)), end("a", 2, fate.Failed, noon, tokens(10)), command, exit, end("a", 4, fate.Dropped, noon, nil),
		end("a", 5, fate.Queued, noon, nil), {Name: "a", Provider: "p", Kind: Spent, Usage: tokens(1000)},
		end("just-ended", 1, fate.Done, noon.Add(time.Second), tokens(7)),
		end("namesake", 1, fate.Done, noon.Add(-time.Hour), tokens(7)),
		end("unmetered", 1, fate.Unknown, noon, nil),
	} {
		tally.Add(e)
	}
	var got string
	for _, a := range tally.Accounts() {
		got += fmt.Sprintf("%s %d %v; ", a.Name, a.Turns, a.Usage)
	}
	if want := "a 2 &{1111 0 0 0}; just-ended 1 &{7 0 0 0}; namesake 1 &{12 0 0 0}; resting 0 &{0 0 0 0}; unmetered 1 <nil>; "; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
