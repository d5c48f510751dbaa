//go:build unix

package acceptance

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ops"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/internal/turn"
	"github.com/spawn/spawn/providers/manifests"
)

// inProcess is spawn as a library in the test's own process, called by a script in a World.
type inProcess struct {
	ops    *ops.Ops
	caller caller.Caller
}

func newInProcess(w *testbed.World) inProcess {
	w.TB.Helper()
	self, _ := proc.Get(os.Getpid()) // with no ancestors, so that it does not matter who runs the tests
	c := caller.Caller{Env: w.Environ(), Dir: w.Dir, Self: w.Path("bin", "spawn"), Lineage: []proc.Info{self}}
	folders, err := paths.Find(c.Env)
	testbed.Must(w.TB, err)
	o := ops.New(folders, ops.BuiltIns{Manifests: manifests.Files}, c.Env)
	w.TB.Cleanup(o.Release)
	return inProcess{ops: o, caller: c}
}

func detached(name, provider string) ops.LaunchRequest {
	return ops.LaunchRequest{Name: name, Detach: ops.DetachAlways, RunOptions: ops.RunOptions{Flags: ops.Flags{Provider: provider}}}
}

// stormAgent is one of the names that the verbs compete for.
type stormAgent struct {
	name, provider string
	steady         bool // it is never stopped, so no verb has an excuse to fail
}

var stormAgents = []stormAgent{
	{"steady1", "standin", true}, {"steady2", "standin", true},
	{"restless1", "standin", false}, {"restless2", "standin", false}, {"plugged", "data", false},
}

// storm runs verbs, and keeps what each has been promised.
type storm struct {
	inProcess
	w     *testbed.World
	store record.Store

	mu      sync.Mutex
	results map[string]turn.Result // by prompt; empty if the send failed
	counts  map[string]int         // by a run's mark: the last value that was saved in its Crashes
	hooked  map[string][]string    // by name: the conversations that its hook has reported
}

// stormVerb is one call. id is a word that no other call has.
type stormVerb struct {
	name    string
	run     func(s *storm, ctx context.Context, a stormAgent, id string) error
	endsRun bool
	excused func(error) bool // reports an error that a stop or a restart meanwhile explains; nil if there is none
}

var stormVerbs = []stormVerb{
	{name: "launch", run: (*storm).launch},
	{name: "dry run", run: (*storm).dryRun},
	{name: "list", run: (*storm).list},
	{name: "count", run: (*storm).count},
	{name: "late hook", run: (*storm).lateHook},
	{name: "hook", run: (*storm).hook, excused: func(err error) bool { return errors.Is(err, record.ErrOtherRun) }},
	{name: "send", run: (*storm).send, excused: runHasGoneOrCutASend},
	{name: "wait", run: (*storm).wait, excused: runHasGoneOrCutASend},
	{name: "read", run: (*storm).read, excused: runHasGone},
	{name: "restart", run: (*storm).restart, endsRun: true},
	{name: "stop and launch", run: (*storm).stopAndLaunch, endsRun: true},
}

func runHasGone(err error) bool {
	return fault.Is(err, fault.NotRunning)
}

// runHasGoneOrCutASend also allows the queue that is held after a stop in the middle of a delivery.
func runHasGoneOrCutASend(err error) bool {
	return runHasGone(err) || strings.Contains(err.Error(), "its delivery was cut short")
}

func (s *storm) launch(ctx context.Context, a stormAgent, _ string) error {
	_, err := s.ops.Launch(ctx, s.caller, detached(a.name, a.provider))
	return err
}

func (s *storm) dryRun(ctx context.Context, a stormAgent, _ string) error {
	_, err := s.ops.DryRun(ctx, s.caller, detached(a.name, a.provider))
	return err
}

func (s *storm) wait(ctx context.Context, a stormAgent, _ string) error {
	_, err := s.ops.Wait(ctx, s.caller, ops.WaitRequest{Names: []string{a.name}})
	return err
}

func (s *storm) read(ctx context.Context, a stormAgent, _ string) error {
	_, err := s.ops.Read(ctx, s.caller, ops.ReadRequest{Name: a.name})
	return err
}

func (s *storm) restart(ctx context.Context, a stormAgent, _ string) error {
	_, err := s.ops.Restart(ctx, s.caller, ops.RestartRequest{Names: []string{a.name}})
	return err
}

// stopAndLaunch brings the agent back, or most of the other verbs would find nothing to compete for.
func (s *storm) stopAndLaunch(ctx context.Context, a stormAgent, id string) error {
	if _, err := s.ops.Stop(ctx, s.caller, ops.StopRequest{Names: []string{a.name}}); err != nil && !fault.Is(err, fault.NotRunning) {
		return err
	}
	return s.launch(ctx, a, id)
}

func (s *storm) list(ctx context.Context, _ stormAgent, _ string) error {
	listed, err := s.ops.List(ctx, s.caller, ops.ListRequest{Repeats: true})
	if len(listed) != len(stormAgents) {
		return errors.Join(err, fmt.Errorf("it listed %+v", listed))
	}
	for _, a := range listed {
		if a.Failed() {
			err = errors.Join(err, fmt.Errorf("a stop was taken for a failure: %s", a.Sentence()))
		}
	}
	return err
}

func (s *storm) send(ctx context.Context, a stormAgent, id string) error {
	receipt, err := s.ops.Send(ctx, s.caller, ops.SendRequest{Name: a.name, Text: id})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.results[id] = receipt.Result
	return err
}

// count increments a field that no verb changes during a run, and checks that its last increment is still there.
func (s *storm) count(ctx context.Context, a stormAgent, _ string) error {
	return s.store.Update(ctx, a.name, func(r *record.Record) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if saved, known := s.counts[r.Run.Mark]; known && r.Run.Crashes != saved {
			return fmt.Errorf("an update was lost: the count is %d, and %d was saved", r.Run.Crashes, saved)
		}
		r.Run.Crashes++
		s.counts[r.Run.Mark] = r.Run.Crashes
		return nil
	})
}

func (s *storm) reportConversation(ctx context.Context, run ops.Run, id string) error {
	return s.ops.ConversationChanged(ctx, s.caller, run, strings.NewReader(fmt.Sprintf(`{"session_id":%q,"prompt":"hello"}`, id)))
}

func (s *storm) hook(ctx context.Context, a stormAgent, id string) error {
	r, err := s.store.Load(a.name)
	if err != nil || a.provider != "standin" { // the plugin's CLI could not resume a conversation
		return err
	}
	if err := s.reportConversation(ctx, ops.Run{Name: a.name, Mark: r.Run.Mark}, id); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hooked[a.name] = append(s.hooked[a.name], id)
	return nil
}

func (s *storm) lateHook(ctx context.Context, a stormAgent, id string) error {
	if err := s.reportConversation(ctx, ops.Run{Name: a.name, Mark: "an earlier run's"}, id); !errors.Is(err, record.ErrOtherRun) {
		return errors.Join(errors.New("it was not refused as another run's"), err)
	}
	return nil
}

// unleash starts so many verbs at the same moment, and waits for them all.
func (s *storm) unleash(ctx context.Context, calls int) {
	random, start := rand.New(rand.NewPCG(1, 1)), make(chan struct{})
	var group sync.WaitGroup
	for i := 0; i < calls; {
		verb, a := stormVerbs[random.IntN(len(stormVerbs))], stormAgents[random.IntN(len(stormAgents))]
		if verb.endsRun && a.steady {
			continue
		}
		i++
		id := fmt.Sprint("call", i)
		group.Go(func() {
			<-start
			err := verb.run(s, ctx, a, id)
			if err != nil && (a.steady || verb.excused == nil || !verb.excused(err)) {
				s.w.TB.Errorf("%s %s: %v", verb.name, a.name, err)
			}
		})
	}
	close(start)
	group.Wait()
}

// standIns returns the pid of each one that has ever started.
func (s *storm) standIns() (pids []int) {
	reports, _ := filepath.Glob(s.w.Path("reports", "*.json"))
	for _, path := range reports {
		pids = append(pids, s.w.Number(strings.TrimSuffix(filepath.Base(path), ".json")))
	}
	return pids
}

func (s *storm) expectEachPromptOnce(t *testing.T) {
	arrivals := map[string]int{}
	for _, pid := range s.standIns() {
		for _, prompt := range s.w.Prompts(pid) {
			arrivals[prompt]++
		}
	}
	for prompt, result := range s.results {
		if n := arrivals[prompt]; n > 1 || n == 0 && result == turn.Submitted {
			t.Errorf("%s arrived %d times, and its result was %q", prompt, n, result)
		}
		delete(arrivals, prompt)
	}
	testbed.Equal(t, "prompts that nobody sent", arrivals, map[string]int{})
}

func (s *storm) expectRecordIsTrue(t *testing.T, a stormAgent) {
	r, err := s.store.Load(a.name)
	testbed.Must(t, err)
	live := slices.DeleteFunc(s.standIns(), func(pid int) bool {
		return !testbed.Alive(pid) || s.w.Report(pid).Env[paths.NameVar] != a.name
	})
	testbed.Equal(t, a.name+"'s live processes", live, []int{r.Run.Process.PID})
	testbed.Equal(t, a.name+"'s end", r.End, nil)
	if reported := s.hooked[a.name]; len(reported) > 0 && !slices.Contains(reported, r.Conversation.ID) {
		t.Errorf("%s is in conversation %s, and its hook reported %v", a.name, r.Conversation.ID, reported)
	}
}

func TestOneProcessServesManyVerbsAtOnce(t *testing.T) {
	w := testbed.New(t).StandIns() // not in parallel, since it is load enough by itself
	w.Plugin("data")
	s := &storm{
		inProcess: newInProcess(w), w: w, store: record.Store{Dir: w.State()},
		results: map[string]turn.Result{}, counts: map[string]int{}, hooked: map[string][]string{},
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*testbed.Patience)
	defer cancel()
	for _, a := range stormAgents {
		testbed.Must(t, s.launch(ctx, a, ""))
	}

	s.unleash(ctx, 200)

	for _, a := range stormAgents {
		testbed.Must(t, s.send(ctx, a, "last-"+a.name))
		testbed.Must(t, s.count(ctx, a, ""))
		s.expectRecordIsTrue(t, a)
	}
	s.expectEachPromptOnce(t)
}
