package membranetest_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/manifest"
	"github.com/spawn/spawn/membrane/membranetest"
)

// wrong is a sound membrane with one thing changed.
type wrong struct {
	membrane.Base
	plan   func(membrane.Request, *membrane.Plan)
	route  membrane.Way
	status string
}

func (w wrong) Plan(r membrane.Request) (membrane.Plan, error) {
	plan, err := w.Base.Plan(r)
	if w.plan != nil {
		w.plan(r, &plan)
	}
	return plan, err
}

func (w wrong) PreLaunch(s membrane.Situation) (membrane.Route, error) {
	route, err := w.Base.PreLaunch(s)
	route.Way = cmp.Or(w.route, route.Way)
	return route, err
}

func (w wrong) Observe(p membrane.Process) (membrane.Signal, error) {
	if w.status == "" {
		return w.Base.Observe(p)
	}
	return membrane.Signal{Status: w.status}, nil
}

func sound() wrong {
	return wrong{Base: membrane.Base{Spec: membrane.Spec{
		Name: "acme", Binary: "acme", Billing: []string{"ACME_*"},
		Args:  membrane.Args{New: []string{"--new={id}"}, Resume: []string{"--resume={id}"}, Model: []string{"--model={model}"}},
		Store: membrane.Store{Home: ".acme", Transcript: "{id}.jsonl"},
		Modes: map[membrane.Mode][]string{membrane.NoAsk: {"--yolo"}},
		NoAsk: []membrane.Loosener{{Flags: []string{"--yolo"}}},
	}}}
}

func giving(kinds ...membrane.EventKind) (t membrane.Transcript) {
	for _, kind := range kinds {
		t.Rules = append(t.Rules, membrane.EventRule{Event: kind, When: map[string]string{"type": string(kind)}, Text: "text"})
	}
	return t
}

func TestEachRuleFailsAMembraneThatBreaksIt(t *testing.T) {
	membranetest.Run(t, sound())
	planning := func(change func(membrane.Request, *membrane.Plan)) func(*wrong) {
		return func(w *wrong) { w.plan = change }
	}
	dropping := func(prefix string) func(*wrong) {
		return planning(func(_ membrane.Request, p *membrane.Plan) {
			p.Args = slices.DeleteFunc(p.Args, func(arg string) bool { return strings.HasPrefix(arg, prefix) })
		})
	}
	mistakes := map[string]func(*wrong){
		"the spec is valid":                  func(w *wrong) { w.Spec.Name = "Not A Name" },
		"a plain launch has a plan":          planning(func(_ membrane.Request, p *membrane.Plan) { p.Dir = "elsewhere" }),
		"a plan is the same each time":       planning(func(_ membrane.Request, p *membrane.Plan) { p.Env = []string{fmt.Sprint("N=", rand.Uint64())} }),
		"arguments arrive unchanged":         dropping("it's"),
		"no setting is dropped":              dropping("--model"),
		"the named conversation is resumed":  dropping("--resume"),
		"nothing is loosened by default":     func(w *wrong) { w.Spec.Args.Always = []string{"--yolo"} },
		"mode no-ask is declared":            func(w *wrong) { w.Spec.NoAsk = nil },
		"a plan sets no billing variable":    planning(func(_ membrane.Request, p *membrane.Plan) { p.Env = []string{"ACME_KEY=x"} }),
		"planning writes nothing":            planning(func(r membrane.Request, _ *membrane.Plan) { _ = os.Mkdir(r.FilesDir, 0o700) }),
		"the base's route stands":            func(w *wrong) { w.route = membrane.InTmux },
		"an empty screen is not idle":        func(w *wrong) { w.Spec.Rules = []membrane.Rule{{State: membrane.Idle, Screen: ".*"}} },
		"what is absent is not found":        func(w *wrong) { w.status = "idle" },
		"what it says it can do, it does":    func(w *wrong) { w.Spec.Can = []membrane.Ability{membrane.CanRead} },
		"a conversation to resume has an id": func(w *wrong) { w.Spec.Args.New = nil },
		"the hook is installed":              func(w *wrong) { w.Spec.Hook.Conversation = "chat" },
		"every file is loaded":               func(w *wrong) { w.Spec.Files = map[string]string{"hook.sh": "{hook}"} },
		"a status has a source and a rule":   func(w *wrong) { w.Spec.Rules = []membrane.Rule{{State: membrane.Idle, Status: "free"}} },
		"a transcript can be found": func(w *wrong) {
			w.Spec.Store, w.Spec.Transcript = membrane.Store{}, giving(membrane.Prompted, membrane.Finished)
		},
		"transcript rules follow a turn": func(w *wrong) { w.Spec.Transcript = giving(membrane.Prompted, membrane.Replied) },
	}
	for _, rule := range membranetest.Rules() {
		m := sound()
		mistakes[rule](&m)
		if got := membranetest.Check(m); len(got) != 1 || got[0].Rule != rule {
			t.Errorf("breaking %q gave %v", rule, got)
		}
	}
}

func TestEachPartOfAManifestMustBeConnected(t *testing.T) {
	const resume = "args: {resume: [-r, '{id}']}\n"
	for source, want := range map[string]string{
		resume: "args.new",
		resume + "env: [{name: HOOK, value: '{hook}'}]":                           "",
		resume + "store: {home: .a}\nstatus: {file: '{id}/{pid}.lock'}":           "",
		resume + "store: {home: .a}\nstatus: {file: '{pid}', conversation: chat}": "",
		resume + "store: {home: .a}\nstatus: {file: '{pid}', detail: question}":   "args.new",

		"files: {a.sh: x}\nargs: {hooked: ['{files}/a.sh']}":                    "",
		"files: {a.sh: x}\nargs: {hooked: ['{files}/a.sh.bak']}":                "a.sh",
		"files: {a.sh: x, b.sh: y}\nargs: {hooked: ['{files}/a.sh']}":           "b.sh",
		"files: {a.sh: . b.sh, b.sh: y}\nargs: {hooked: ['{files}/a.sh']}":      "",
		"files: {a.sh: . b.sh, b.sh: . a.sh}":                                   "a.sh, b.sh",
		"files: {p/q/a.js: x}\nenv: [{name: A, value: '\"{files:url}/p/\"'}]":   "",
		"files: {p/q/a.js: x}\nenv: [{name: A, value: '--dir {files:json} x'}]": "",

		"env: [{name: KEY, value: x}]\nbilling: [KEY]":                    "KEY",
		"env: [{name: A, value: '{hook}'}]\nhook: {status: event}":        "no rule",
		"rules: [{state: idle, status: '^$', screen: ready}]":             "",
		"transcript: {rules: [{event: finished, when: {type: the_end}}]}": "prompted",
	} {
		m, err := manifest.Parse("acme", []byte("binary: acme\n"+source))
		got := membranetest.Check(m)
		if err != nil || (want == "") != (got == nil) || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s\ngave %v (%v), want %q", source, got, err, want)
		}
	}
}

type recorder struct{ errors int }

func (*recorder) Helper()                 {}
func (r *recorder) Errorf(string, ...any) { r.errors++ }

func TestReplayFailsOnAMisreadScreenOrOnNone(t *testing.T) {
	m := sound()
	m.Spec.Rules = []membrane.Rule{{State: membrane.Blocked, Screen: `.*\?`, Yes: []string{"y"}}}
	for header, want := range map[string]int{
		"": 1, "state: blocked\nyes: [y]": 0, "state: idle": 1, "state: blocked": 1, "state: blocked\nyes: [y]\ndetail: Stop": 1, "state: blocked\nyes: [y]\ndraft: ''": 1,
	} {
		dir, got := t.TempDir(), &recorder{}
		if header != "" {
			if err := os.WriteFile(filepath.Join(dir, "a.screen"), []byte(header+"\n---\nGo on?\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if membranetest.Replay(got, m, dir); got.errors != want {
			t.Errorf("%q: %d errors, want %d", header, got.errors, want)
		}
	}
}
