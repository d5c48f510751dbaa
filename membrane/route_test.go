package membrane_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/spawn/spawn/internal/property"
	"github.com/spawn/spawn/membrane"
)

func TestBaseFollowsTheTable(t *testing.T) {
	type situation = membrane.Situation
	for name, c := range map[string]struct {
		situation situation
		want      string
	}{
		"no name":                 {situation{TmuxInstalled: true, Terminal: true}, "in-place false 0"},
		"detach":                  {situation{Name: "x", Detach: true, TmuxInstalled: true, Terminal: true}, "tmux false 0"},
		"detach inside tmux":      {situation{Name: "x", Detach: true, InsideTmux: true, TmuxInstalled: true}, "tmux false 0"},
		"inside tmux":             {situation{Name: "x", InsideTmux: true, TmuxInstalled: true, Terminal: true}, "in-place false 1"},
		"no tmux":                 {situation{Name: "x", Terminal: true}, "in-place false 1"},
		"named on a terminal":     {situation{Name: "x", TmuxInstalled: true, Terminal: true}, "tmux true 0"},
		"named without one":       {situation{Name: "x", TmuxInstalled: true}, "tmux false 0"},
		"detach without tmux":     {situation{Name: "x", Detach: true}, "error"},
		"detach without any name": {situation{Detach: true, TmuxInstalled: true}, "error"},
	} {
		route, err := membrane.Base{}.PreLaunch(c.situation)
		got := fmt.Sprintf("%s %t %d", route.Way, route.Attach, len(route.Notes))
		if err != nil {
			got = "error"
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func ExampleBase_Plan() {
	m := membrane.Base{Spec: membrane.Spec{
		Name: "acme", Binary: "acme",
		Args: membrane.Args{Prompt: []string{"--ask={prompt}"}},
	}}
	plan, _ := m.Plan(membrane.Request{Prompt: "fix it", Args: []string{"-v"}})
	fmt.Println(plan.Binary, plan.Args)
	_, err := m.Plan(membrane.Request{Model: "big"})
	fmt.Println(err)
	// Output:
	// acme [-v --ask=fix it]
	// unsupported setting: acme takes no model
}

func TestTemplatesLeaveUsersTextAlone(t *testing.T) {
	m := membrane.Base{Spec: membrane.Spec{Args: membrane.Args{Starter: []string{"-s={starter}"}, Prompt: []string{"{prompt}"}}}}
	property.Check(t, func(s property.Source) {
		r := membrane.Request{Starter: "x" + s.Text(), Prompt: "y" + s.Text(), Args: s.Texts()}
		plan, err := m.Plan(r)
		if want := slices.Concat([]string{"-s=" + r.Starter}, r.Args, []string{r.Prompt}); err != nil || !slices.Equal(plan.Args, want) {
			t.Errorf("got %q (%v), want %q", plan.Args, err, want)
		}
	})
}
