package providers_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
)

// The pinned CLIs wrote the lines under PROVIDER/testdata, against the mock model. Lines and fields that
// repeat are left out, and each long string is "[shortened]". Those that need files beside them are under home.
const (
	claudeProject = "home/projects/lab/"
	grokProject   = "home/sessions/lab/"
	codexDay      = "home/sessions/2027/01/02/rollout-2027-01-02T"

	codexParent  = codexDay + "15-59-57-01a2d721-0d6c-7ce0-87b0-0a21a4f2fc78"
	codexLimit   = codexDay + "16-19-32-01a2d732-fc95-7473-bd08-b4b24b1bb788"
	codexThread  = "01a2d728-c437-73b0-aeba-9b70baf2b7da"
	codexRewound = codexDay + "16-08-32-" + codexThread + "_01a2d728-ebb1-7e60-bfe9-e540fad28bf3"
)

// transcripts has the events of each, as outline writes them. A "…" stands for the rest of a text.
var transcripts = map[string]map[string]string{
	"claude": {
		"plain":       `began prompted(mock:say=Hello.) replied(Hello.) spent finished`,
		"tool":        `began prompted(mock:run=echo x | tee -a ran) acted spent replied(reply 0984cc5c516e) spent finished`,
		"failed":      `began prompted(mock:fail) failed(API Error: 400 mock failure)`,
		"interrupted": `began prompted(mock:run=sleep 20 | tee ran) acted spent interrupted`,
		// Esc before any output leaves no line that ends the turn.
		"interrupted-early": `began prompted(mock:hold)`,
		"queued": `began prompted(mock:hold first) queued(mock:say=Second.) replied(reply 1ce6919694cb) spent finished
			began prompted(mock:say=Second.) replied(Second.) spent finished`,
		// After a tool call, the running turn takes the queued prompt in.
		"queued-into-turn": `began prompted(mock:hold mock:run=ls) queued(and then this) acted spent
			prompted(and then this) replied(reply 2f519131869d) spent finished`,
		claudeProject + "queued-together": `began prompted(mock:sleep=2s) queued(mock:say=B) queued(mock:say=C) replied(…) spent finished
			began prompted(mock:say=B) prompted(mock:say=C) replied(C) spent finished`,
		// A built-in command starts no turn. One of the user's own does.
		"clear":          ``,
		"compact":        ``,
		"custom-command": `began prompted(/greet) replied(Greetings.) spent finished`,
		"ignored":        ``,
		// With a subscription, claude carries on by itself after the reset.
		claudeProject + "limit": `began prompted(mock:limit=2s) limited(You've hit your 5-hour limit…)@16:08:32
			queued(…) began replied(…) spent finished`,
		claudeProject + "rate-limit": `began prompted(mock:limit) limited(API Error: Request rejected (429) · mock usage limit) billed`,
		// Its sub-agents finish, fail, are stopped, and are given more work.
		claudeProject + "background": `began prompted(…) acted spent delegated#5d1c replied(INTERIM) spent paused returned#5d1c began replied(FINAL) spent finished
			began prompted(…) acted spent delegated#82c4 replied(INTERIM) spent paused returned#82c4 began replied(FINAL) spent finished
			began prompted(…) acted spent delegated#c262 replied(INTERIM) spent paused
			began prompted(mock:tool=TaskStop…) returned#c262 acted spent replied(…) spent paused began replied(…) spent finished
			began prompted(mock:tool=SendMessage…) acted spent delegated#c262 replied(…) spent paused returned#c262 began replied(FINAL) spent finished`,
		claudeProject + "background/subagents/agent-ab170a1836b4682c4": `began prompted(…) failed(API Error: 400 mock failure)`,
		claudeProject + "background/subagents/agent-affdc526f103fc262": `began prompted(mock:hold) interrupted began replied(MORE…) spent finished`,
		claudeProject + "foreground": `began prompted(…) acted spent delegated#2e90 returned#2e90 replied(END) spent finished
			began prompted(…) acted spent delegated#ab29 returned#ab29 interrupted
			began prompted(…) acted spent delegated#b29c returned#b29c replied(END) spent finished`,
		// After the rewind come a command, a shell line, a "No", an early Esc and /compact.
		claudeProject + "rewound": `began prompted(mock:say=ONE) replied(ONE) spent finished began prompted(mock:say=TWO) replied(TWO) spent finished
			rewound*1 began prompted(mock:say=THREE) replied(THREE) spent finished
			began prompted(/greet big world) replied(…) spent finished began replied(…) spent finished
			began prompted(mock:run=touch x) acted spent interrupted began prompted(mock:hold)`,
		// A background shell holds no turn open. A sub-agent's news in mid-turn is no prompt, and a resume adds no reply.
		claudeProject + "resumed": `began prompted(mock:tool=Bash…) acted spent replied(…) spent finished returned#xvl4 began replied(FINAL) spent finished
			began prompted(…) acted spent delegated#eab8 acted spent returned#eab8 queued(mock:say=JOIN) prompted(mock:say=JOIN) replied(JOIN…) spent finished billed billed
			began prompted(mock:say=R) replied(R) spent finished began prompted(mock:hold) billed
			began prompted(mock:say=R2) replied(R2) spent finished billed`,
		// An early Esc takes the prompt back.
		claudeProject + "pasted": `began prompted(mock:say=ONE) replied(ONE) spent finished began prompted(mock:hold a b c d)
			rewound*1 began prompted(mock:hold line 0 line 1 … line 29)`,
	},
	"copilot": {
		"plain":       `began prompted(mock:say=Hello.) spent replied(Hello.) finished returned#news`,
		"failed":      `began prompted(mock:fail) failed(400 mock failure)`,
		"limit":       `began prompted(mock:limit) limited(429 mock usage limit)`,
		"retried":     `began prompted(mock:cut=2 mock:say=Once only) spent replied(Once only) finished returned#news`,
		"refused":     `began prompted(mock:run=echo x | tee -a ran) spent acted interrupted`,
		"interrupted": `began prompted(mock:hold) interrupted`,
		"compact":     ``,
		// Of a sub-agent's own records, only its tokens count.
		"background": `began prompted(…) spent acted delegated#2979 spent replied(INTERIM) finished returned#news
			spent delegated#news returned#2979 began acted spent replied(INTERIM) finished returned#news`,
		"foreground": `began prompted(…) spent acted delegated#78c8 delegated#news returned#78c8 spent replied(END) finished returned#news`,
	},
	// codex writes each message twice, as a response item and as an event.
	"codex": {
		"plain":       `began switched(on-request workspace-write) prompted(mock:say=Hello.) replied(Hello.) finished`,
		"tool":        `began prompted(mock:run=echo x | tee -a ran) acted replied(reply 0984cc5c516e) finished`,
		"failed":      `began prompted(mock:fail) failed(mock failure)`,
		"interrupted": `began prompted(mock:hold) interrupted`,
		"refused":     `prompted(mock:run=echo x | tee -a ran) acted interrupted`,
		// The summary that /compact asks the model for is not a reply.
		"compact": `began switched(on-request workspace-write) finished`,
		"no-ask":  `switched(never danger-full-access)`,
		"ignored": ``,
		// A shell line comes first.
		"steered": `began finished began switched(…) prompted(mock:sleep=2s mock:say=A) prompted(mock:say=STEER) replied(STEER) spent finished`,
		codexLimit: `began switched(…) prompted(mock:cut=2…) replied(Once only) retried replied(Once only) retried replied(Once only) spent finished
			began switched(…) prompted(mock:limit) limited(You’ve hit your usage limit…)@17:19:38`,
		codexParent: `began switched(…) prompted(…) acted spent delegated#9002 replied(INTERIM) spent finished
			began switched(…) prompted(…) acted spent delegated#0113 replied(INTERIM) spent finished
			began switched(…) prompted(…close_agent…) acted spent returned#0113 replied(…) spent finished
			began switched(…) prompted(…send_input…) acted spent delegated#9002 acted spent replied(…) spent finished`,
		// This sub-agent begins with a copy of its parent's turns.
		codexDay + "16-00-06-01a2d721-3102-7832-b673-a25354540113": `began switched(…) prompted(mock:hold) interrupted`,
		// The calls are followup_task, send_message and interrupt_agent.
		"second-tools": `began switched(…) prompted(…) acted spent delegated#6f90 replied(INTERIM) spent finished
			began switched(…) prompted(…) acted spent delegated#6f90 acted spent acted spent returned#6f90 replied(…) spent finished`,
		codexDay + "16-08-27-" + codexThread + "_01a2d728-d835-73b0-bee3-0d2631adb0a3": `inherited(…` + codexThread + `.jsonl)*4372 rewound
			began switched(…) prompted(mock:say=A0) replied(A0) spent finished began switched(…) prompted(mock:say=B0) replied(B0) spent finished`,
	},
	// grok writes no line for /clear.
	"grok": {
		"plain":   `began prompted(mock:say=Hello.) replied(Hello.) finished`,
		"tool":    `began prompted(mock:run=echo x | tee -a ran) acted replied(reply 0984cc5c516e) finished`,
		"failed":  `began prompted(mock:fail) failed(API error (status 400 Bad Request): invalid_request_error: mock failure)`,
		"refused": `began prompted(mock:run=echo x | tee -a ran) acted interrupted`,
		// Ctrl-C before any output leaves no line that ends the turn.
		"interrupted-early":             `began prompted(mock:hold)`,
		"ignored":                       ``,
		grokProject + "limit/updates":   `began prompted(mock:limit) limited(API error (status 429 Too Many Requests): rate_limit_error: mock usage limit)`,
		grokProject + "steered/updates": `began prompted(mock:run=sleep 2) acted prompted(mock:say=STEER) replied(STEER) spent finished`,
		grokProject + "retried/updates": `began prompted(…) retried retried replied(Once onlyOnce onlyOnce only) retried replied(Once only) spent finished
			began prompted(…) acted retried replied(…) retried replied(Twice over mock:run=true) spent finished
			began prompted(…) acted delegated#3dcc returned#3dcc replied(…) spent finished
			began prompted(…) acted delegated#bb3f returned#bb3f replied(…) spent finished`,
		// The last sub-agent ends during another turn's last response, and so wakes grok after that. Then comes a background shell.
		grokProject + "background/updates": `began prompted(mock:say=ONE) replied(ONE) spent finished began prompted(mock:say=TWO) replied(TWO) spent finished rewound*1
			began prompted(…) acted delegated#294d acted replied(TWO) spent paused spent paused returned#294d began replied(TWO) spent finished
			began prompted(…) acted delegated#33a4 acted delegated#fedf replied(…) spent paused spent paused returned#33a4 began replied(FINAL) spent paused
			began prompted(mock:sleep=3s) spent returned#fedf replied(…) spent paused began replied(…) spent finished
			began prompted(…) acted replied(…) spent finished began replied(FINAL) spent finished`,
		// A sub-agent that ends during a tool call wakes nobody. The last turn is a shell line.
		grokProject + "restarted/updates": `began prompted(…) acted delegated#db04 acted returned#db04 replied(…) spent finished
			began prompted(…) acted delegated#bcc4 replied(…) spent paused
			began prompted(mock:run=sleep 3) acted spent returned#bcc4 replied(…) spent finished
			began prompted(mock:run=sleep 30) acted spent interrupted
			began prompted(…) acted delegated#887b replied(…) spent paused
			began prompted(mock:hold) interrupted(Grok stopped before this turn finished…) interrupted(interrupted by process restart) returned#887b
			began prompted(mock:say=R) replied(R) spent finished began acted finished`,
	},
}

func captured(provider, name string) string {
	dir := filepath.Join(provider, "testdata")
	if _, err := os.Stat(dir); err != nil {
		dir = filepath.Join("manifests", "testdata", provider)
	}
	return filepath.Join(dir, filepath.FromSlash(name)+".jsonl")
}

func eventsFrom(t *testing.T, provider, path string, from int64) []membrane.Event {
	t.Helper()
	info, err := os.Stat(path) // Read takes a missing file for an empty one
	if err != nil {
		t.Fatal(err)
	}
	page, err := shipped()[provider].Read(path, from)
	if err != nil || page.Next != info.Size() {
		t.Fatalf("read to %d of %d bytes (%v)", page.Next, info.Size(), err)
	}
	return page.Events
}

// outline writes each event as KIND(TEXT)#END_OF_ID*COUNT@RESET, without the parts that it lacks.
func outline(events []membrane.Event) string {
	var all strings.Builder
	for _, e := range events {
		all.WriteString(" " + string(e.Kind))
		if e.Text != "" {
			all.WriteString("(" + strings.TrimSpace(e.Text) + ")")
		}
		if e.ID != "" && e.Kind != membrane.Spent {
			all.WriteString("#" + e.ID[len(e.ID)-4:])
		}
		if e.Count != 0 {
			fmt.Fprintf(&all, "*%d", e.Count)
		}
		if !e.ResetsAt.IsZero() {
			all.WriteString("@" + e.ResetsAt.UTC().Format(time.TimeOnly))
		}
	}
	return oneLine(all.String())
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

func expectOutline(t *testing.T, events []membrane.Event, want string) {
	t.Helper()
	pattern := strings.ReplaceAll(regexp.QuoteMeta(oneLine(want)), "…", `(?:[^()]|\([^()]*\))*`)
	if got := outline(events); !regexp.MustCompile("^" + pattern + "$").MatchString(got) {
		t.Errorf("events:\n got %s\nwant %s", got, oneLine(want))
	}
}

func eachTranscript(t *testing.T, test func(t *testing.T, provider, path, want string)) {
	for provider, cases := range transcripts {
		for name, want := range cases {
			t.Run(provider+"/"+name, func(t *testing.T) { test(t, provider, captured(provider, name), want) })
		}
	}
}

func TestCapturedTranscriptsGiveTheirEvents(t *testing.T) {
	eachTranscript(t, func(t *testing.T, provider, path, want string) {
		events := eventsFrom(t, provider, path, 0)
		expectOutline(t, events, want)
		for _, event := range events {
			if event.At.IsZero() && event.Kind != membrane.Billed {
				t.Errorf("no time on %v", event)
			}
		}
	})
}

func TestAReadGivesTheSameEventsWhereverItBegins(t *testing.T) {
	eachTranscript(t, func(t *testing.T, provider, path, _ string) {
		all := eventsFrom(t, provider, path, 0)
		for _, event := range all {
			want := all[slices.IndexFunc(all, func(e membrane.Event) bool { return e.Offset == event.Offset }):]
			if got := eventsFrom(t, provider, path, event.Offset); !slices.Equal(got, want) {
				t.Fatalf("from %d:\n got %s\nwant %s", event.Offset, outline(got), outline(want))
			}
		}
	})
}

func TestADamagedLineIsSkippedAndTheRestIsRead(t *testing.T) {
	for provider, cases := range transcripts {
		t.Run(provider, func(t *testing.T) {
			var damaged strings.Builder
			for line := range strings.Lines(contentOf(t, captured(provider, "plain"))) {
				damaged.WriteString(line[:len(line)/2] + "\n\nnull\n[]\n" + line)
			}
			expectOutline(t, eventsFrom(t, provider, written(t, damaged.String()), 0), cases["plain"])
		})
	}
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func written(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "transcript.jsonl")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTokensOfAConversationAndItsSubAgentsAreWhatTheModelReported(t *testing.T) {
	for _, c := range []struct {
		provider, name string
		want           membrane.Usage
	}{
		{"claude", claudeProject + "background", membrane.Usage{Input: 2008, Cached: 16952, Output: 296}},
		{"claude", claudeProject + "foreground", membrane.Usage{Input: 784, Cached: 7196, Output: 98}},
		{"codex", codexParent, membrane.Usage{Input: 1165, Cached: 10385, Output: 155}},
		{"grok", grokProject + "background/updates", membrane.Usage{Input: 2313, Cached: 19197, Output: 351}},
		{"grok", grokProject + "restarted/updates", membrane.Usage{Input: 1573, Cached: 13637, Output: 221}},
	} {
		var sum membrane.Usage
		for paths, i := []string{captured(c.provider, c.name)}, 0; i < len(paths); i++ {
			for _, event := range eventsFrom(t, c.provider, paths[i], 0) {
				sum.Input += event.Usage.Input
				sum.Cached += event.Usage.Cached
				sum.Output += event.Usage.Output
				if event.Kind != membrane.Delegated {
					continue
				}
				home := filepath.Join(c.provider, "testdata", "home")
				path, _ := shipped()[c.provider].Locate(membrane.Conversation{ID: event.ID, Home: home, Parent: paths[i]})
				if path != "" && !slices.Contains(paths, path) {
					paths = append(paths, path)
				}
			}
		}
		if sum != c.want {
			t.Errorf("%s/%s: got %+v, want %+v", c.provider, c.name, sum, c.want)
		}
	}
}

func TestExchangesLeaveOutWhatWasRewoundOrRetried(t *testing.T) {
	for _, c := range []struct{ provider, name, first string }{
		{"claude", claudeProject + "rewound", "ONE|THREE|Greetings big world"},
		{"claude", claudeProject + "background", "FINAL|FINAL|INTERIM"},
		{"codex", codexRewound, "ONE|A0|A1|B1||R"},
		{"codex", codexLimit, "Once only|"},
		{"grok", grokProject + "background/updates", "ONE|TWO|FINAL"},
		{"grok", grokProject + "retried/updates", "Once only|Twice over mock:run=true"},
	} {
		exchanges, err := transcript.LastExchanges(shipped()[c.provider], captured(c.provider, c.name), 100)
		var replies string
		for _, exchange := range exchanges {
			replies += exchange.Reply + "|"
		}
		if err != nil || !strings.HasPrefix(replies, c.first+"|") {
			t.Errorf("%s/%s: got %s (%v), want first %s", c.provider, c.name, replies, err, c.first)
		}
	}
}

func TestCodexIsFoundInTheFileOfItsLatestRewind(t *testing.T) {
	path, err := shipped()["codex"].Locate(membrane.Conversation{ID: codexThread, Home: filepath.Join("codex", "testdata", "home")})
	if want := captured("codex", codexRewound); err != nil || path != want {
		t.Errorf("got %s (%v), want %s", path, err, want)
	}
}

func TestCodexResetTimeComesFromItsMessageIfTheHeadersLackIt(t *testing.T) {
	withoutHeaders := strings.ReplaceAll(contentOf(t, captured("codex", codexLimit)), `"primary"`, `"unread"`)
	for said, want := range map[string]string{
		"try again at 5:19 PM":               "2027-01-02 17:20:00",
		"try again at Jan 3rd, 2027 4:05 AM": "2027-01-03 04:06:00",
		"try again later":                    "0001-01-01 00:00:00",
	} {
		events := eventsFrom(t, "codex", written(t, strings.ReplaceAll(withoutHeaders, "try again at 5:19 PM", said)), 0)
		if got := events[len(events)-1].ResetsAt.Format(time.DateTime); got != want {
			t.Errorf("%s: got %s, want %s", said, got, want)
		}
	}
}

func TestAPromptThatLooksLikeClaudesOwnTextIsStillAPrompt(t *testing.T) {
	for _, text := range []string{"<task-notification>", "[Request interrupted by user]", "<bash-input>x", "<command-message>", "<pasted_content id="} {
		path := written(t, strings.ReplaceAll(contentOf(t, captured("claude", "plain")), "mock:say=Hello.", text))
		expectOutline(t, eventsFrom(t, "claude", path, 0), "began prompted("+text+") replied(Hello.) spent finished")
	}
}

func TestFoldedMatchesWhatEachBoxShowsForALongPaste(t *testing.T) {
	for provider, shown := range map[string][]string{
		"claude": {"[Pasted text #1 +29 lines]", "[Pasted text #2]"},
		"codex":  {"[Pasted Content 2400 chars]"},
		"grok":   {"[Pasted: 30 lines]", "[Pasted: 36 KB]"},
	} {
		folded := regexp.MustCompile(shipped()[provider].Describe().Input.Folded)
		for _, text := range shown {
			if got := folded.FindString(text); got != text {
				t.Errorf("%s: matched %q of %q", provider, got, text)
			}
		}
	}
}
