//go:build e2e && linux

package e2e

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/internal/testbed/mockmodel"
)

var (
	overnightSeed  = flag.Uint64("overnight.seed", 1, "the overnight run's first seed")
	overnightSeeds = flag.Uint64("overnight.seeds", 1, "how many seeds to run, one after the other")
)

const (
	promptsEach = 20
	// writeWindow bounds how far a CLI's transcript lags what it has sent or received. It is about 90 ms on a quiet machine.
	writeWindow = time.Second
)

func TestOvernightEachPromptArrivesOnceAndTheLogHasItsTrueOutcome(t *testing.T) {
	for seed := *overnightSeed; seed < *overnightSeed+*overnightSeeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			n := newNight(t, seed)
			n.fillQueues()
			for _, k := range n.planKills() {
				n.strike(k)
			}
			n.operateUntil("every queue to empty", func() bool { return !slices.ContainsFunc(n.workers, (*worker).hasWork) })
			awaitNoWatcher(n.World)
			for _, w := range n.workers {
				w.judge()
			}
			if n.killsInDelivery == 0 {
				t.Error("no kill landed inside a delivery")
			}
		})
	}
}

// night has an operator who runs a command only to mend something, so that all else is the watcher's work.
type night struct {
	*testbed.World
	random          *rand.Rand
	workers         []*worker
	killsInDelivery int
}

// worker is an agent, named for its provider, with a model of its own.
type worker struct {
	lab
	tap     *tap
	prompts []string
	deaths  []time.Time
}

func newNight(t *testing.T, seed uint64) *night {
	t.Helper()
	n := &night{World: testbed.New(t), random: rand.New(rand.NewPCG(seed, 0))}
	// All come before any launch, so that the tmux server and each restart have every CLI's variables.
	for _, provider := range []string{"claude", "codex", "grok"} {
		l := newLab(n.World, provider)
		n.workers = append(n.workers, &worker{lab: l, tap: l.tapModel()})
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(n.Spawn("ls").Stdout, n.Spawn("log").Stdout)
			for _, w := range n.workers {
				t.Log(n.Spawn("read", w.provider, "--screen").Stdout)
			}
		}
	})
	for _, w := range n.workers {
		w.start(w.provider)
	}
	return n
}

// fillQueues holds each agent's first turn until all the others are queued.
func (n *night) fillQueues() {
	for _, w := range n.workers {
		w.prompts = []string{"task 1 mock:hold"}
		w.Spawn("send", w.provider, w.prompts[0]).OK("submitted")
		w.awaitHeard(w.prompts[0])
		failing := n.random.Perm(promptsEach - 1)[:2]
		for i := range promptsEach - 1 {
			prompt := fmt.Sprint("task ", len(w.prompts)+1)
			if n.random.IntN(3) == 0 {
				prompt += fmt.Sprintf(" mock:sleep=%dms", 100+n.random.IntN(700))
			}
			if slices.Contains(failing, i) {
				prompt += " mock:fail"
			}
			w.prompts = append(w.prompts, prompt)
			w.Spawn("send", w.provider, prompt).OK("queued")
		}
	}
	for _, w := range n.workers {
		w.model.Release()
	}
}

// kill is one SIGKILL. It comes a delay after the start of a delivery or a turn, once enough prompts have left the queues.
type kill struct {
	victim     string
	worker     int // whose delivery or turn that is
	afterTurns int
	inDelivery bool
	delay      time.Duration
}

// planKills aims at each victim as a delivery starts, later in one, and in a turn.
func (n *night) planKills() (kills []kill) {
	const longestDelay, turnsBetween = 300 * time.Millisecond, 4
	delay := func() time.Duration { return time.Duration(n.random.Int64N(int64(longestDelay))) }
	for _, victim := range []string{"watcher", "agent", "tmux"} {
		workers := n.random.Perm(len(n.workers))
		kills = append(kills,
			kill{victim: victim, worker: workers[0], inDelivery: true, delay: delay() / 20},
			kill{victim: victim, worker: workers[1], inDelivery: true, delay: delay()},
			kill{victim: victim, worker: workers[2], delay: delay()})
	}
	n.random.Shuffle(len(kills), func(i, j int) { kills[i], kills[j] = kills[j], kills[i] })
	for i := range kills {
		kills[i].afterTurns = (i+1)*turnsBetween + n.random.IntN(turnsBetween)
	}
	return kills
}

func (n *night) strike(k kill) {
	n.operateUntil("the turns before a kill", func() bool { return len(n.workers)*promptsEach-n.queued() >= k.afterTurns })
	target := n.workers[k.worker]
	n.operateUntil("the moment for a kill", func() bool {
		if !target.hasWork() {
			target = slices.MaxFunc(n.workers, func(a, b *worker) int { return a.queued() - b.queued() })
		}
		return !target.hasWork() || k.inDelivery && target.inDelivery() || !k.inDelivery && target.record().Ledger.InTurn()
	})
	run := target.record().Run
	time.Sleep(k.delay)

	inDelivery, at := target.inDelivery(), time.Now()
	var repair []string
	switch k.victim {
	case "watcher":
		n.Kill(n.Watcher())
		repair = []string{"ls"}
	case "agent":
		n.Kill(run.Process.PID)
		target.deaths = append(target.deaths, at)
		repair = []string{"restart", target.provider}
	case "tmux":
		n.Kill(run.Server.PID)
		for _, w := range n.workers {
			w.deaths = append(w.deaths, at)
		}
		repair = []string{"restore"}
	}
	if inDelivery {
		n.killsInDelivery++
	}
	n.TB.Logf("%s killed %s, by the clock of %s; inside a delivery: %t", at.Format(time.StampMilli), k.victim, target.provider, inDelivery)

	// The others would use up their prompts during a repair, and leave none for the later kills.
	repaired := make(chan struct{})
	defer close(repaired)
	for _, w := range n.workers {
		w.tap.paused.Store(&repaired)
	}
	n.Spawn(repair...).OK()
}

// operateUntil resumes each queue that a bad turn holds. It gives up only if no prompt moves for long.
func (n *night) operateUntil(what string, holds func() bool) {
	n.TB.Helper()
	for queued, moved := n.queued(), time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		for _, w := range n.workers {
			if r := w.record(); r.Stalled() && len(r.Ledger.Queue) > 0 {
				n.Spawn("queue", w.provider, "--resume").OK()
			}
		}
		if now := n.queued(); now != queued {
			queued, moved = now, time.Now()
		}
		if time.Since(moved) > testbed.Patience {
			n.TB.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (n *night) queued() (count int) {
	for _, w := range n.workers {
		count += w.queued()
	}
	return count
}

// record is read from the disk, since a command would look at the agent, and start a watcher.
func (w *worker) record() *record.Record {
	r, err := record.Store{Dir: w.State()}.Load(w.provider)
	testbed.Must(w.TB, err)
	return r
}

func (w *worker) queued() int { return len(w.record().Ledger.Queue) }

func (w *worker) hasWork() bool {
	books := w.record().Ledger
	return len(books.Queue)+len(books.Open) > 0
}

func (w *worker) inDelivery() bool {
	queue := w.record().Ledger.Queue
	return len(queue) > 0 && queue[0].Typed
}

func (w *worker) diedBetween(from, to time.Time) bool {
	return slices.ContainsFunc(w.deaths, func(at time.Time) bool { return at.After(from) && at.Before(to) })
}

// judge sets the log against what the model saw.
func (w *worker) judge() {
	calls, events := w.tap.finished(), w.Log(w.provider)
	// One more prompt shows the model the whole conversation. A CLI that resumes may add words of its own.
	conversation := slices.DeleteFunc(w.ask(w.provider, "good morning"), func(p string) bool { return !strings.HasPrefix(p, "task ") })
	testbed.Equal(w.TB, w.provider+"'s conversation", conversation, w.prompts)
	requests := w.model.Requests()
	history := requests[len(requests)-1].Body

	var outcomes []journal.Event
	var ends int
	for _, e := range events {
		switch {
		case e.Kind == journal.Trouble:
			w.TB.Errorf("%s had trouble: %s", w.provider, e.Detail)
		case e.Kind == journal.Exited, e.Kind == journal.Lost:
			ends++
		case e.Turn != nil && e.Turn.Outcome.Final():
			outcomes = append(outcomes, e)
		}
	}
	if ends != len(w.deaths) {
		w.TB.Errorf("%s died %d times, and the log has %d ends", w.provider, len(w.deaths), ends)
	}
	testbed.Equal(w.TB, w.provider+"'s outcomes", len(outcomes), len(w.prompts))
	slices.SortFunc(outcomes, func(a, b journal.Event) int { return a.Turn.ID - b.Turn.ID })

	tally := map[string]int{}
	var previous time.Time // when the model last had an earlier prompt
	for i, prompt := range w.prompts {
		own := 0
		for own < len(calls) && calls[own].prompt == prompt {
			own++
		}
		turn := outcomes[i].Turn
		testbed.Equal(w.TB, "the number of "+prompt, turn.ID, i+1)
		story := story{calls: calls[:own], after: previous, before: time.Now(), replyKept: strings.Contains(history, mockmodel.Reply(prompt))}
		if calls = calls[own:]; len(calls) > 0 {
			story.before = calls[0].arrived
		}
		if !w.sentOnce(story) || !slices.Contains(w.trueOutcomes(story), turn.Outcome) {
			w.TB.Errorf("%s's %s, but the model saw of %q: %v; its reply is in the conversation: %t", w.provider, turn.Summary(), prompt, story.calls, story.replyKept)
		}
		if own > 0 {
			previous = story.calls[own-1].arrived
		}
		tally[fmt.Sprintf("%s, %d requests, reply kept %t", turn.Outcome, own, story.replyKept)]++
	}
	if len(calls) > 0 {
		w.TB.Errorf("%s's requests out of order: %v", w.provider, calls)
	}
	w.TB.Logf("%s: %v", w.provider, tally)
}

// story is what the model knows of one prompt.
type story struct {
	calls         []call
	after, before time.Time // the requests for the prompts around it
	replyKept     bool      // the agent has the reply in its conversation
}

// sentOnce allows claude two kinds of repeat. It tries a refused request again by itself, in the same turn.
// And it writes a prompt down only after it has sent it, so a death in between erases the prompt.
func (w *worker) sentOnce(s story) bool {
	if w.provider != "claude" || len(s.calls) == 0 {
		return len(s.calls) <= 1
	}
	sent := s.calls[0].arrived
	for i, repeat := range s.calls[1:] {
		before := s.calls[i]
		switch {
		case before.status == http.StatusBadRequest && repeat.arrived.Sub(before.ended) < writeWindow:
		case w.diedBetween(sent.Add(-writeWindow), earlier(sent.Add(writeWindow), repeat.arrived)):
			sent = repeat.arrived
		default:
			return false
		}
	}
	return true
}

// trueOutcomes has two only if the agent died just as the answer came, when the model cannot know whether it was taken in.
func (w *worker) trueOutcomes(s story) (outcomes []fate.Outcome) {
	cutBy := s.before
	if len(s.calls) > 0 {
		last := s.calls[len(s.calls)-1]
		cutBy = earlier(cutBy, last.ended.Add(writeWindow))
		if last.status == http.StatusOK && s.replyKept {
			outcomes = append(outcomes, fate.Done)
		} else if last.status == http.StatusBadRequest {
			outcomes = append(outcomes, fate.Failed)
		}
		// A CLI can outlive its terminal for long enough to send a request.
		s.after = last.arrived.Add(-writeWindow)
	}
	if w.diedBetween(s.after, cutBy) {
		outcomes = append(outcomes, fate.Interrupted)
	}
	return outcomes
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

// tap stands in front of a mock model, and notes when each request of a turn came and how it ended.
type tap struct {
	model  *mockmodel.Model
	paused atomic.Pointer[chan struct{}] // requests wait until it is closed

	mu    sync.Mutex
	calls []call
}

// call is one request.
type call struct {
	prompt         string
	arrived, ended time.Time
	status         int // 0 if the agent hung up before there was an answer
}

func (c call) String() string {
	return fmt.Sprintf("%q from %s to %s, status %d", c.prompt, c.arrived.Format(time.StampMilli), c.ended.Format(time.StampMilli), c.status)
}

// tapModel points the CLI at a tap. It must come before the launch.
func (l lab) tapModel() *tap {
	t := &tap{model: l.model}
	server := httptest.NewServer(t)
	l.TB.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	for path := range setups[l.provider].files {
		path = filepath.Join(l.Home, path)
		l.Write(path, url.ReplaceAllString(l.Read(path), server.URL))
	}
	for name := range setups[l.provider].env {
		l.Env[name] = url.ReplaceAllString(l.Env[name], server.URL)
	}
	return t
}

func (t *tap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the agent died while it was sending
	}
	arrived := time.Now()
	r.Body = io.NopCloser(bytes.NewReader(body))
	if paused := t.paused.Load(); paused != nil {
		<-*paused
	}
	answer := &statusWriter{ResponseWriter: w}
	t.model.ServeHTTP(answer, r)
	_ = http.NewResponseController(w).Flush() // the agent may have gone
	ended := time.Now()

	// The model lists no request for a title or a summary.
	requests := t.model.Requests()
	if i := slices.IndexFunc(requests, func(r mockmodel.Request) bool { return r.Body == string(body) }); i >= 0 {
		prompts := requests[i].Prompts
		t.mu.Lock()
		defer t.mu.Unlock()
		t.calls = append(t.calls, call{prompt: strings.TrimSpace(prompts[len(prompts)-1]), arrived: arrived, ended: ended, status: answer.status})
	}
}

// finished returns the calls that have ended, in the order of their arrival.
func (t *tap) finished() []call {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.SortedFunc(slices.Values(t.calls), func(a, b call) int { return a.arrived.Compare(b.arrived) })
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Write(data []byte) (int, error) {
	w.status = cmp.Or(w.status, http.StatusOK)
	return w.ResponseWriter.Write(data)
}
