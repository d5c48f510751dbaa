//go:build unix

package acceptance

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/testbed"
)

func prompted(name, text string, ago time.Duration) journal.Event {
	return journal.Event{Time: time.Now().Add(-ago), Name: name, Provider: "claude", Kind: journal.Prompted, Detail: text}
}

func details(events []journal.Event) (texts []string) {
	for _, e := range events {
		texts = append(texts, e.Detail)
	}
	return texts
}

func TestLogReadsWellInTheMorning(t *testing.T) {
	w := world(t).With("TZ=Etc/GMT-2")
	if _, err := time.LoadLocation("Etc/GMT-2"); err != nil {
		testbed.Lacks(t, "time zones: %v", err)
	}
	at := func(minute int) time.Time { return time.Date(2030, 5, 6, 21, 57+minute, 0, 0, time.UTC) }
	question := &fate.Question{ID: 1, Text: "Run\nrm -r build?"}
	limited := &fate.Turn{ID: 1, Outcome: fate.Limited, Error: "out of credit", Started: new(at(1)), Ended: new(at(4)), ResetsAt: new(at(183))}
	w.Record(
		journal.Event{Time: at(5), Name: "fix", Kind: journal.Exited, ExitCode: new(3)},
		journal.Event{Time: at(0), Name: "fix", Kind: journal.Launched, By: fate.Person},
		journal.Event{Time: at(1), Name: "fix", Kind: journal.Prompted, By: fate.ByAgent("lead"), Detail: "mend \x1b[2Jit\u202e", Turn: &fate.Turn{ID: 1, Outcome: fate.Running}},
		journal.Event{Time: at(2), Name: "review", Kind: journal.Blocked, Detail: question.Text, Question: question},
		journal.Event{Time: at(3), Name: "review", Kind: journal.Answered, By: fate.Script, Detail: "no", Question: question},
		journal.Event{Time: at(3), Name: "review", Kind: journal.Spent, Usage: &fate.Usage{Input: 1}},
		journal.Event{Time: at(4), Name: "fix", Kind: "limited", By: fate.Person, Detail: limited.Error, Turn: limited},
	)
	testbed.Equal(t, "the log", w.Spawn("log").OK().Stdout, `Mon 6 May 2030 +02
23:57:00  fix     launched     by person
23:58:00  fix     prompted     turn 1, by agent:lead: mend ␛[2Jit
23:59:00  review  blocked      Run rm -r build?
Tue 7 May 2030 +02
00:00:00  review  answered     no, by script: Run rm -r build?
00:01:00  fix     limited      turn 1, after 3m0s, resets at 03:00: out of credit
00:02:00  fix     exited       code 3
`)
	testbed.Omits(t, w.Spawn("log", "--json").OK().Stdout, "\x1b", "\u202e", "spent")
}

func TestLogPicksByNameAndPeriod(t *testing.T) {
	w := world(t)
	testbed.Equal(t, "an empty log", w.Spawn("log").OK("no events").Stdout+w.Spawn("log", "--json").OK().Stdout, "")
	w.Record(prompted("a", "recent", time.Minute), prompted("b", "yesterday", 30*time.Hour), prompted("a", "last week", 7*24*time.Hour))
	for args, want := range map[string][]string{
		"a":                   {"last week", "recent"},
		"b a --since 2d":      {"yesterday", "recent"},
		"--since 1d7h":        {"yesterday", "recent"},
		"--since 1.2d":        {"recent"},
		"--since 9999999999d": {"last week", "yesterday", "recent"},
		"b --since 90m":       nil,
		"--since 0":           nil,
	} {
		testbed.Equal(t, args, details(w.Log(strings.Fields(args)...)), want)
	}
	for _, verb := range []string{"log", "usage"} {
		w.Spawn(verb, "a", "nobody").Exits(4, "nobody")
		w.Spawn(verb, "../a").Exits(2, "not a name")
		w.Spawn(verb, "--host", "x", "--all-hosts").Exits(2, "not both")
		for _, since := range []string{"2", "-1h", "d", "2d-1h", "yesterday"} {
			w.Spawn(verb, "--since", since).Exits(2, "such as 90m")
		}
	}
	w.Spawn("log", "nobody", "--follow").Exits(4)
}

func TestATornLineInTheJournalLosesOnlyItself(t *testing.T) {
	w := world(t)
	w.Record(prompted("a", "before", 0))
	testbed.Must(t, record.Store{Dir: w.State()}.Journal().Append([]byte(`{"time":"20`)))
	testbed.Equal(t, "with it last", details(w.Log()), []string{"before"})
	w.Record(prompted("a", "after", 0))
	testbed.Equal(t, "with more after it", details(w.Log()), []string{"before", "after"})
}

func TestLogFollows(t *testing.T) {
	w := world(t)
	w.Record(prompted("a", "too old", 2*time.Hour), prompted("a", "first", 0))
	await := w.Stream("log", "a", "--since", "1h", "--follow", "--json")
	await("first")
	w.Record(prompted("b", "another's", 0), prompted("a", "noticed late", 3*time.Hour))
	await("noticed late")
	w.Record(prompted("a", "last", 0))
	testbed.Equal(t, "events", details(journal.Decode([]byte(await("last")))), []string{"first", "noticed late", "last"})
}

func TestUsageSumsByAgentAndPeriod(t *testing.T) {
	w := world(t)
	testbed.Equal(t, "with no agents", w.Spawn("usage", "--json").OK().Stdout, "[]\n")
	w.Launch("fresh", "-p", "standin")
	done := func(name string, ago time.Duration, usage *fate.Usage) journal.Event {
		e := prompted(name, "", ago)
		e.Kind, e.Turn = "done", &fate.Turn{ID: 1, Outcome: fate.Done, Usage: usage}
		return e
	}
	w.Record(
		done("gone", 48*time.Hour, &fate.Usage{Input: 1000, Cached: 2_000_000, Output: 30}),
		done("gone", 0, &fate.Usage{Input: 1, Cached: 2, Output: 3}),
		done("priced", 0, &fate.Usage{Input: 5, CostUSD: 0.25}),
		journal.Event{Time: time.Now(), Name: "gone", Provider: "claude", Kind: journal.Spent, Usage: &fate.Usage{Output: 100}},
	)
	testbed.Equal(t, "the table", w.Spawn("usage").OK().Stdout, `NAME    PROVIDER  TURNS  INPUT     CACHED  OUTPUT     COST
fresh   standin       0      -          -       -        -
gone    claude        2  1,001  2,000,002     133        -
priced  claude        1      5          0       0  $0.2500
total                 3  1,006  2,000,002     133  $0.2500
`)
	testbed.Equal(t, "a day's JSON", w.Spawn("usage", "gone", "fresh", "--since", "1d", "--json").OK().Stdout,
		`[{"name":"fresh","provider":"standin","host":"","turns":0,"usage":null},`+
			`{"name":"gone","provider":"claude","host":"","turns":1,"usage":{"input":1,"cached":2,"output":103}}]`+"\n")
}

func TestAWatchedLineHasItsTime(t *testing.T) {
	w := world(t)
	w.Launch("lab", "-p", "standin")
	began := time.Now()
	var line struct{ Time time.Time }
	testbed.Must(t, json.Unmarshal([]byte(w.Stream("ls", "--watch", "--json")("\n")), &line))
	testbed.Equal(t, "it is the time of the look", line.Time.After(began) && line.Time.Before(time.Now()), true)
}

func TestOnLimitFollowsTheCellAndThenTheConfigAsItIsNow(t *testing.T) {
	w := world(t)
	inEffect := func(name string) string {
		r, err := record.Store{Dir: w.State()}.Load(name)
		testbed.Must(t, err)
		return string(r.Settings.OnLimit)
	}
	w.Write(w.Config("config.yaml"), "on_limit: continue\n")
	w.Launch("plain", "-p", "standin")
	w.Spawn(w.Write("own.yaml", "provider: standin\non_limit: Hold\n"), "-d").OK()
	testbed.Equal(t, "at first", []string{inEffect("plain"), inEffect("own")}, []string{"continue", "hold"})
	w.Write(w.Config("config.yaml"), "")
	w.Spawn("restart", "plain").OK()
	testbed.Equal(t, "after a restart", inEffect("plain"), "")
}
