//go:build unix

package launch

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/uuid"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

type settings = cell.Settings

// testProviders are, in the order that a default is looked for: one that is not installed,
// one that takes an id for a new conversation, one that picks its own, and a shell.
func testProviders() []membrane.Membrane {
	agent := func(name string, newArgs ...string) membrane.Base {
		return membrane.Base{Spec: membrane.Spec{
			Name: name, Binary: name, Billing: []string{"KEY_*"},
			Args:  membrane.Args{New: newArgs, Resume: []string{"--resume", "{id}"}, Model: []string{"--model", "{model}"}},
			Modes: map[membrane.Mode][]string{membrane.Ask: nil, membrane.NoAsk: nil},
			NoAsk: []membrane.Loosener{{Flags: []string{"--yolo"}, Full: true}},
			Store: membrane.Store{Env: "AGENT_HOME", Home: ".agent", Transcript: "{id}.jsonl"},

			ConversationFlags: []string{"--resume"},
		}}
	}
	shell := membrane.Base{Spec: membrane.Spec{Name: "shell", Binary: "alpha", Shell: true}}
	return []membrane.Membrane{agent("absent"), agent("alpha", "--new", "{id}"), agent("beta"), shell}
}

// situation is all that a launch of the name "lab" depends on.
type situation struct {
	request Request
	cell    string   // the text of cells/lab.yaml, if there is one
	config  string   // that of config.yaml
	env     []string // the caller's
	mustAsk bool

	last *record.Record // in the project's folder, unless it names another under the home
	file string         // a file that exists, under the home
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if content != "" {
		testbed.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testbed.Must(t, os.WriteFile(path, []byte(content), 0o700))
	}
}

// planner makes a home, which is also the project's folder and the caller's PATH.
func (s situation) planner(t *testing.T) Planner {
	home := t.TempDir()
	env := environ.List{"HOME=" + home, "PATH=" + home}.With(s.env...)
	folders, err := paths.Find(env)
	testbed.Must(t, err)
	writeFile(t, filepath.Join(home, "alpha"), "never run")
	writeFile(t, filepath.Join(home, "beta"), "never run")
	writeFile(t, folders.Config("cells", "lab.yaml"), s.cell)
	writeFile(t, folders.Config("config.yaml"), s.config)
	if s.file != "" {
		writeFile(t, filepath.Join(home, s.file), "{}\n")
	}
	return Planner{
		Caller: caller.Caller{Env: env, Dir: home, Self: "/bin/spawn"}, Paths: folders, Store: record.Store{Dir: folders.State}, MustAsk: s.mustAsk,
		Providers: provider.NewRegistry(provider.BuiltIns{Core: testProviders(), Manifests: fstest.MapFS{}}, folders, env),
	}
}

// placed returns a record with its relative paths put under the planner's home.
func placed(p Planner, r *record.Record) *record.Record {
	if r == nil {
		return nil
	}
	moved := *r
	moved.Name, moved.Prior = "lab", placed(p, r.Prior)
	moved.Dir = filepath.Join(p.Paths.Home, r.Dir)
	moved.Settings.Dir = moved.Dir
	if r.Cell.Path != "" {
		moved.Cell.Path = p.Paths.Config("cells", r.Cell.Path)
	}
	if r.Conversation.Home != "" {
		moved.Conversation.Home = filepath.Join(p.Paths.Home, r.Conversation.Home)
	}
	return &moved
}

func (s situation) plan(t *testing.T) (Plan, error) {
	p := s.planner(t)
	s.request.Name = "lab"
	src, err := p.Resolve(s.request)
	if err == nil && s.last != nil {
		src, err = p.Recall(src, placed(p, s.last), false)
	}
	testbed.Must(t, err)
	choice, err := p.Choose(t.Context(), src)
	if err != nil {
		return Plan{}, err
	}
	return p.Plan(t.Context(), choice)
}

func (s situation) mustPlan(t *testing.T) Plan {
	t.Helper()
	plan, err := s.plan(t)
	testbed.Must(t, err)
	return plan
}

// expectNote requires a note with this text, or with "" that there are none.
func expectNote(t *testing.T, plan Plan, want string) {
	t.Helper()
	if got := strings.Join(plan.Notes, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("notes: got %q, want %q", got, want)
	}
}

var restart = Request{Kind: Again}

func flags(s settings) Request      { return Request{Flags: s} }
func ran(s settings) *record.Record { return &record.Record{Settings: s} }

func failedAtStart(s settings, prior *record.Record) *record.Record {
	return &record.Record{Settings: s, FailedAtStart: true, Prior: prior}
}

func ranFromCell(s, over settings) *record.Record {
	return &record.Record{Settings: s, Flags: over, Cell: record.Cell{Path: "lab.yaml", Digest: "of an earlier version"}}
}

func TestSettingsComeFromTheFirstSourceThatHasThem(t *testing.T) {
	const config = "provider: beta\nmode: ask\nauth: subscription"
	alpha, beta := settings{Provider: "alpha"}, settings{Provider: "beta"}
	old := settings{Provider: "beta", Model: "old", Args: []string{"-x"}}
	broken, asking := settings{Provider: "beta", Model: "typo"}, settings{Provider: "alpha", Mode: membrane.Ask}
	for name, c := range map[string]struct {
		situation
		want settings
	}{
		"the first installed agent": {situation{}, alpha},
		"config.yaml":               {situation{config: config}, settings{Provider: "beta", Mode: membrane.Ask, Auth: cell.Subscription}},
		"not config.yaml for shell": {situation{config: config, request: flags(settings{Provider: "shell"})}, settings{Provider: "shell"}},
		"cell over config.yaml":     {situation{config: config, cell: "provider: alpha\nmode: no-ask"}, settings{Provider: "alpha", Mode: membrane.NoAsk, Auth: cell.Subscription}},
		"flags over the cell":       {situation{cell: "provider: beta\nmodel: cell\nargs: [-x]", request: flags(settings{Model: "old"})}, old},
		"the record":                {situation{last: ran(old)}, old},
		"record over config.yaml":   {situation{last: ran(asking), config: "provider: beta\nmode: no-ask"}, asking},
		"flags over the record":     {situation{last: ran(old), request: flags(settings{Model: "new", Args: []string{}})}, settings{Provider: "beta", Model: "new", Args: []string{}}},
		"cell in place of a record": {situation{last: ran(old), cell: "model: cell", config: "provider: alpha"}, settings{Provider: "beta", Model: "cell"}},
		"restart rereads the cell":  {situation{last: ranFromCell(old, settings{}), cell: "model: edited", request: restart}, settings{Provider: "beta", Model: "edited"}},
		"restart keeps its flags":   {situation{last: ranFromCell(old, settings{Model: "old"}), cell: "model: edited\nargs: [-x]", request: restart}, old},
		"a launch drops them":       {situation{last: ranFromCell(old, settings{Model: "old"}), cell: "provider: beta"}, beta},
		"fresh":                     {situation{last: ran(old), request: Request{Fresh: true}}, old},
		"fresh, another provider":   {situation{last: ran(old), request: Request{Fresh: true, Flags: alpha}}, alpha},

		"implied ask":                     {situation{mustAsk: true}, asking},
		"no implied ask over a mode":      {situation{mustAsk: true, config: "mode: no-ask"}, settings{Provider: "alpha", Mode: membrane.NoAsk}},
		"no implied ask over arguments":   {situation{mustAsk: true, cell: "args: [--yolo]"}, settings{Provider: "alpha", Args: []string{"--yolo"}}},
		"no implied ask for shell":        {situation{mustAsk: true, request: flags(settings{Provider: "shell"})}, settings{Provider: "shell"}},
		"restart goes on asking":          {situation{last: ran(asking), request: restart}, asking},
		"unless its cell has been edited": {situation{last: ranFromCell(asking, settings{}), cell: "provider: alpha", request: restart}, alpha},

		"a failed start gives way":         {situation{last: failedAtStart(broken, ran(old))}, old},
		"to a restart too":                 {situation{last: failedAtStart(broken, ran(old)), request: restart}, old},
		"a failed first start is dropped":  {situation{last: failedAtStart(broken, nil)}, alpha},
		"but a restart tries it once more": {situation{last: failedAtStart(broken, nil), request: restart}, broken},
	} {
		t.Run(name, func(t *testing.T) {
			plan := c.mustPlan(t)
			c.want.Dir = environ.List(plan.Command.Env).Get("HOME")
			if !reflect.DeepEqual(plan.Settings, c.want) {
				t.Errorf("got %+v, want %+v", plan.Settings, c.want)
			}
		})
	}
}

func TestRestartGoesOnAskingWhileItsCellIsUnchanged(t *testing.T) {
	first := situation{cell: "provider: alpha", mustAsk: true}.mustPlan(t).Record()
	last := ranFromCell(first.Settings, settings{})
	last.Cell.Digest = first.Cell.Digest
	again := situation{cell: "provider: alpha", last: last, request: restart}.mustPlan(t)
	testbed.Equal(t, "mode", again.Settings.Mode, membrane.Ask)
}

func TestFolderOnRecordIsRecalledAndNamed(t *testing.T) {
	last := &record.Record{Dir: "app", Settings: settings{Provider: "alpha"}}
	plan := situation{last: last, file: "app/file"}.mustPlan(t)
	testbed.Equal(t, "folder", filepath.Base(plan.Command.Dir), "app")
	expectNote(t, plan, "the folder on its record")
}

func billed(names ...string) *record.Record {
	return &record.Record{Settings: settings{Provider: "alpha"}, Billing: names}
}

func TestBillingDoesNotChangeByAccident(t *testing.T) {
	keys, both := []string{"KEY_A=1", "KEY_B=2"}, []string{"KEY_A", "KEY_B"}
	for name, c := range map[string]struct {
		situation
		inherited []string
		note      string
	}{
		"no cell inherits":       {situation{}, both, ""},
		"subscription":           {situation{config: "auth: subscription"}, nil, "withholding KEY_A, KEY_B"},
		"a cell that inherits":   {situation{cell: "auth: inherit", config: "auth: subscription"}, both, ""},
		"restart, as it ran":     {situation{last: billed("KEY_A"), request: restart}, both[:1], "last ran without KEY_B"},
		"restart chooses anew":   {situation{last: billed("KEY_C"), request: Request{Kind: Again, Flags: settings{Auth: cell.Inherit}}}, both, ""},
		"a launch chooses anew":  {situation{last: billed("KEY_C")}, both, ""},
		"a service, as declared": {situation{last: ran(settings{Provider: "alpha", Auth: cell.Inherit}), cell: "auth: inherit", request: Request{Kind: Service}}, both, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c.env = keys
			plan := c.mustPlan(t)
			testbed.Equal(t, "in its environment", environ.List(plan.Command.Env).Names([]string{"KEY_*"}), c.inherited)
			if got := plan.Record().Billing; !slices.Equal(got, c.inherited) {
				t.Errorf("on record: got %v, want %v", got, c.inherited)
			}
			expectNote(t, plan, c.note)
		})
	}
}

func TestCellsOwnKeyIsNeitherWithheldNorInherited(t *testing.T) {
	for _, auth := range []string{"", "auth: subscription"} {
		plan := situation{cell: "env: {KEY_A: own}\n" + auth, env: []string{"KEY_A=callers"}}.mustPlan(t)
		testbed.Equal(t, "the key", environ.List(plan.Command.Env).Get("KEY_A"), "own")
		testbed.Equal(t, "names on record", len(plan.Record().Billing), 0)
	}
}

func wasIn(provider string, c record.Conversation) *record.Record {
	return &record.Record{Settings: settings{Provider: provider}, Conversation: c}
}

func TestNameComesBackToItsOwnConversation(t *testing.T) {
	type conversation = record.Conversation
	const own, pinned = ".agent/own.jsonl", ".agent/pinned.jsonl"
	used, unused := wasIn("alpha", conversation{ID: "own", Used: true}), conversation{ID: "own"}
	for name, c := range map[string]struct {
		situation
		args string // with UUID for a new id
		note string
	}{
		"first launch":                 {situation{}, "--new UUID", ""},
		"the CLI picks the id":         {situation{config: "provider: beta"}, "", ""},
		"resumed":                      {situation{last: used, file: own}, "--resume own", ""},
		"fresh":                        {situation{last: used, file: own, request: Request{Fresh: true}}, "--new UUID", ""},
		"never had a message":          {situation{last: wasIn("alpha", unused)}, "--new own", ""},
		"nor does the CLI take an id":  {situation{last: wasIn("beta", unused)}, "", ""},
		"past a failed start":          {situation{last: failedAtStart(settings{Provider: "beta"}, used), file: own}, "--resume own", ""},
		"the cell's session_id":        {situation{last: used, cell: "session_id: pinned", file: pinned}, "--resume pinned", ""},
		"pinned, and never used":       {situation{last: wasIn("alpha", conversation{ID: "pinned", Pinned: "pinned"}), cell: "session_id: pinned"}, "--new pinned", ""},
		"a session_id acts only once":  {situation{last: wasIn("alpha", conversation{ID: "own", Pinned: "pinned"}), cell: "session_id: pinned", file: own}, "--resume own", ""},
		"in the home that it began in": {situation{last: wasIn("alpha", conversation{ID: "own", Used: true, Home: "work"}), file: "work/own.jsonl"}, "--resume own", "where its conversation is"},
		"with another starter prompt":  {situation{last: wasIn("alpha", conversation{ID: "own", Starter: "old"}), file: own}, "--resume own", "starter prompt has changed"},
	} {
		t.Run(name, func(t *testing.T) {
			plan := c.mustPlan(t)
			args := strings.Join(plan.Command.Args, " ")
			if id := plan.Conversation().ID; uuid.Validate(id) == nil {
				args = strings.ReplaceAll(args, id, "UUID")
			}
			testbed.Equal(t, "arguments", args, c.args)
			expectNote(t, plan, c.note)
		})
	}
}

func TestLaunchThatWouldSurpriseIsRefused(t *testing.T) {
	elsewhere := &record.Record{Dir: "app", Settings: settings{Provider: "alpha"}}
	renamed := &record.Record{Dir: "app", Settings: settings{Provider: "alpha"}, Conversation: record.Conversation{ID: "own"}}
	for says, c := range map[string]struct {
		situation
		reason fault.Reason
	}{
		"there is no provider":              {situation{request: flags(settings{Provider: "gamma"})}, fault.Usage},
		"lab.yaml:1: provider":              {situation{cell: "provider: gamma"}, fault.BadCell},
		"absent is not installed":           {situation{config: "provider: absent"}, fault.NotInstalled},
		"takes no model":                    {situation{request: flags(settings{Provider: "shell", Model: "m"})}, fault.Usage},
		"last ran under alpha":              {situation{last: billed(), request: flags(settings{Provider: "beta"})}, fault.Usage},
		"last ran in":                       {situation{last: elsewhere, cell: "cwd: ~/.", file: "app/still-there"}, fault.Usage},
		"app does not exist":                {situation{last: elsewhere}, fault.Usage},
		"would pick a conversation":         {situation{cell: "args: [--resume, x]"}, fault.Usage},
		"does not say how it is billed":     {situation{cell: "model: m", env: []string{"KEY_A=1"}}, fault.BadCell},
		"would be billed differently":       {situation{last: billed("KEY_A"), request: restart}, fault.Usage},
		"conversation gone is not in":       {situation{last: wasIn("alpha", record.Conversation{ID: "gone", Used: true})}, fault.Usage},
		"never showed which conversation":   {situation{last: wasIn("beta", record.Conversation{Used: true})}, fault.Usage},
		"beta has no conversation pinned":   {situation{cell: "provider: beta\nsession_id: pinned"}, fault.Usage},
		"alpha has no conversation pinned":  {situation{cell: "session_id: pinned"}, fault.Usage},
		"only in the folder where it began": {situation{last: renamed, cell: "cwd: ~/."}, fault.Usage},
	} {
		t.Run(says, func(t *testing.T) {
			if _, err := c.plan(t); !fault.Is(err, c.reason) || !strings.Contains(err.Error(), says) {
				t.Errorf("got %v, want reason %s", err, c.reason)
			}
		})
	}
}
