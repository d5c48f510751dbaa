package membranetest

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/membrane"
)

var rules = []struct {
	name  string
	check func(subject) error
}{
	{"the spec is valid", func(s subject) error { return s.spec.Validate() }},
	{"a plain launch has a plan", subject.plain},
	{"a plan is the same each time", subject.repeatable},
	{"arguments arrive unchanged", subject.arguments},
	{"no setting is dropped", subject.settings},
	{"the named conversation is resumed", subject.resume},
	{"nothing is loosened by default", subject.strict},
	{"mode no-ask is declared", subject.declared},
	{"a plan sets no billing variable", subject.billing},
	{"planning writes nothing", subject.readOnly},
	{"the base's route stands", subject.route},
	{"an empty screen is not idle", subject.notIdle},
	{"what is absent is not found", subject.absent},
	{"what it says it can do, it does", subject.able},
	{"a conversation to resume has an id", subject.identified},
	{"the hook is installed", subject.hookInstalled},
	{"every file is loaded", subject.filesLoaded},
	{"a status has a source and a rule", subject.statusUsed},
	{"a transcript can be found", subject.transcriptFound},
	{"transcript rules follow a turn", subject.followsTurns},
}

const (
	awkward = "it's \"quoted\" $(x) {id} é\nsecond line;"
	id      = "0b5e0c1e-7c2d-4a55-9d0e-3f6a1b2c4d5e"
	// These stand for {hook} and the last element of {files}. No quoting changes them.
	hook        = "membranetest-hook"
	filesFolder = "membranetest-files"
)

// subject is a membrane under test, with an empty folder.
type subject struct {
	membrane.Membrane
	spec membrane.Spec
	dir  string
}

// request is a named launch with nothing set.
func (s subject) request() membrane.Request {
	return membrane.Request{Name: "check", Dir: s.dir, Hook: hook, FilesDir: filepath.Join(s.dir, filesFolder), Spawn: "spawn"}
}

func (s subject) plan(change func(*membrane.Request)) (membrane.Plan, error) {
	r := s.request()
	change(&r)
	return s.Plan(r)
}

// namedPlan is that of request, with the variables that the host adds from the Spec.
func (s subject) namedPlan() membrane.Plan {
	plan, _ := s.Plan(s.request())
	for _, v := range s.spec.Env {
		plan.Env = append(plan.Env, v.Name+"="+s.request().Fill(v.Value))
	}
	return plan
}

// mentions reports whether text is anywhere in what the CLI will be given.
func mentions(plan membrane.Plan, text string) bool {
	return slices.ContainsFunc(slices.Concat(plan.Args, plan.Env, slices.Collect(maps.Values(plan.Files))), func(given string) bool {
		return strings.Contains(given, text)
	})
}

func (s subject) plain() error {
	plan, err := s.Plan(s.request())
	if err == nil && (plan.Binary == "" || plan.Dir != s.dir) {
		err = fmt.Errorf("it runs %q in %q, and was asked to run in %q", plan.Binary, plan.Dir, s.dir)
	}
	return err
}

func (s subject) repeatable() error {
	first, _ := s.Plan(s.request())
	if second, _ := s.Plan(s.request()); !reflect.DeepEqual(first, second) {
		return fmt.Errorf("a dry run would show %q, and the launch would use %q", first.Args, second.Args)
	}
	return nil
}

func (s subject) arguments() error {
	args := []string{"first", "", awkward, "--last"}
	plan, err := s.plan(func(r *membrane.Request) { r.Args = slices.Clone(args) })
	command := append([]string{plan.Binary}, plan.Args...)
	if at := slices.Index(command, args[0]); err == nil && (at < 0 || !slices.Equal(command[at:min(at+len(args), len(command))], args)) {
		err = fmt.Errorf("%q became %q", args, plan.Args)
	}
	return err
}

func (s subject) settings() error {
	plain, _ := s.Plan(s.request())
	var problems []error
	for _, setting := range []struct {
		name, text string // the text must reach the CLI; without one, the plan must differ
		set        func(*membrane.Request)
	}{
		{"prompt", awkward, func(r *membrane.Request) { r.Prompt = awkward }},
		{"starter", "standing instructions", func(r *membrane.Request) { r.Starter = "standing instructions" }},
		{"model", "some-model", func(r *membrane.Request) { r.Model = "some-model" }},
		{"effort", "", func(r *membrane.Request) { r.Effort = "high" }},
		{"sandbox", "some-sandbox", func(r *membrane.Request) { r.Sandbox = "some-sandbox" }},
		{"mode no-ask", "", func(r *membrane.Request) { r.Mode = membrane.NoAsk }},
	} {
		switch plan, err := s.plan(setting.set); {
		case errors.Is(err, membrane.ErrSetting):
		case err != nil:
			problems = append(problems, fmt.Errorf("%s: %w, which does not wrap membrane.ErrSetting", setting.name, err))
		case reflect.DeepEqual(plan, plain), setting.text != "" && !mentions(plan, setting.text):
			problems = append(problems, fmt.Errorf("the %s neither reaches the CLI nor is refused", setting.name))
		}
	}
	return errors.Join(problems...)
}

func (s subject) resume() error {
	plan, err := s.plan(func(r *membrane.Request) { r.Conversation, r.Resume = id, true })
	switch {
	case errors.Is(err, membrane.ErrSetting):
		return nil
	case err == nil && !mentions(plan, id):
		return fmt.Errorf("%q lacks the id, so it could take another agent's conversation", plan.Args)
	}
	return err
}

// strict leaves out the hook, since what a membrane adds for that is not the user's setting.
func (s subject) strict() error {
	for _, mode := range []membrane.Mode{"", membrane.Ask} {
		plan, _ := s.plan(func(r *membrane.Request) { r.Mode, r.Hook = mode, "" })
		if found := engine.Loosenings(s.spec, "", "", plan.Args, variables(plan)); len(found) > 0 {
			return fmt.Errorf("with mode %q the plan has %s", mode, found[0].Setting)
		}
	}
	return nil
}

func (s subject) declared() error {
	plan, err := s.plan(func(r *membrane.Request) { r.Mode, r.Hook = membrane.NoAsk, "" })
	if err == nil && len(engine.Loosenings(s.spec, "", "", plan.Args, variables(plan))) == 0 {
		return fmt.Errorf("no_ask does not catch %q, so anybody could pass it as arguments", plan.Args)
	}
	return nil
}

func variables(plan membrane.Plan) map[string]string {
	env := map[string]string{}
	for _, entry := range plan.Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

func (s subject) billing() error {
	for name := range variables(s.namedPlan()) {
		for _, pattern := range s.spec.Billing {
			if ok, _ := path.Match(pattern, name); ok {
				return fmt.Errorf("it sets %s, which auth: subscription could not withhold", name)
			}
		}
	}
	return nil
}

func (s subject) readOnly() error {
	_, _ = s.Plan(s.request())
	entries, err := os.ReadDir(s.dir)
	if len(entries) > 0 {
		return fmt.Errorf("it made %s, as a dry run would have too; return it in the plan's Files", entries[0].Name())
	}
	return err
}

func (s subject) route() error {
	for bits := range 1 << 7 {
		on := func(bit int) bool { return bits&(1<<bit) != 0 }
		situation := membrane.Situation{Detach: on(0), InsideTmux: on(1), TmuxInstalled: on(2), Terminal: on(3), LegacyConsole: on(4), WindowsTerminal: on(5)}
		if on(6) {
			situation.Name = "check"
		}
		base, baseErr := membrane.Base{}.PreLaunch(situation)
		route, err := s.PreLaunch(situation)
		extra := base.Declined() && route.Way == membrane.InWindowsTerminal && !situation.InsideTmux
		if (err == nil) != (baseErr == nil) || err == nil && !extra && (route.Way != base.Way || route.Attach != base.Attach) {
			return fmt.Errorf("in %+v it picks %+v (error: %v), and the base %+v", situation, route, fmt.Sprint(err), base)
		}
	}
	return nil
}

func (s subject) notIdle() error {
	if reader, err := engine.NewReader(s.spec); err == nil && reader.Read(engine.Sight{}).State == membrane.Idle {
		return errors.New("a rule reads idle where nothing can be seen, so text would be typed into anything")
	}
	return nil
}

// absent also covers the calls by which plugin.Serve finds an ability that the Spec does not state.
func (s subject) absent() error {
	supported := func(err error) error {
		if errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
		return err
	}
	transcript, locateErr := s.Locate(membrane.Conversation{ID: id, Home: s.dir, Dir: s.dir, Expected: true})
	signal, observeErr := s.Observe(membrane.Process{})
	page, readErr := s.Read("", 0)
	if transcript != "" || signal.Status != "" || signal.Conversation != "" || len(page.Events) > 0 {
		return fmt.Errorf("with nothing there it found the transcript %q, the signal %+v and %d events", transcript, signal, len(page.Events))
	}
	visits, traceErr := s.Trace(membrane.Run{Home: s.dir, Dir: s.dir})
	holders, holdersErr := s.Holders(membrane.Conversation{ID: id, Home: s.dir, Dir: s.dir})
	if len(visits)+len(holders) > 0 {
		return fmt.Errorf("with nothing there it found the visits %+v and the holders %+v", visits, holders)
	}
	return errors.Join(supported(locateErr), supported(observeErr), supported(readErr), supported(traceErr), supported(holdersErr))
}
