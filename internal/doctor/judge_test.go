package doctor

import (
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

func TestATrialWaitsForWhatMayStillComeAndThenFails(t *testing.T) {
	spec := membrane.Spec{
		Rules: []membrane.Rule{{State: membrane.Blocked, Screen: `\?`}, {State: membrane.Working, Screen: "busy"}, {State: membrane.Idle, Status: "free"}},
		Input: membrane.Input{Box: `^>(.*)\z`},
	}
	reader := engine.LazyReader(spec)
	const early, late = 3 * time.Second, 21 * time.Second
	for _, c := range []struct {
		status, screen string
		age, still     time.Duration
		want           string
	}{
		{"free", ">", time.Second, 0, ""},
		{"free", ">", early, 0, "ok state, ok box"},
		{"free", "", early, early, ""},
		{"free", "", late, late, "fail screen"},
		{"free", "loading", early, early, ""},
		{"free", "$", 2 * early, 2 * early, "ok state, fail box"},
		{"free", "$", late, 0, "ok state, fail box"},
		{"free", "> hint", late, late, "ok state, fail box"},
		{"", "Trust it?", early, 0, "ok state, note box"},
		{"", "busy", early, early, ""},
		{"", "busy", late, 0, "fail state"},
		{"", ">", late, late, "fail state"},
	} {
		cli := state.CLIEvidence{
			Traits: state.Traits{Loaded: true, HasRules: true, Input: spec.Input},
			Signal: membrane.Signal{Status: c.status}, Screen: engine.ParseScreen(c.screen),
		}
		cli.Reading = reader.Read(engine.Sight{Signal: cli.Signal, Screen: cli.Screen})
		var got []string
		for _, f := range judge(reader, trial{cli: cli, age: c.age, still: c.still}) {
			got = append(got, string(f.Verdict)+" "+f.Check)
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}
