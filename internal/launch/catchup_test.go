package launch

import (
	"slices"
	"testing"
	"time"

	"github.com/spawn/spawn/membrane"
)

func TestOnlyAProvenLaterVisitIsFollowed(t *testing.T) {
	run := membrane.Run{Started: time.Unix(100, 0), Conversation: "known", Earlier: []string{"left"}}
	at := func(second int64, id string, certainty membrane.Certainty) membrane.Visit {
		return membrane.Visit{Conversation: id, At: time.Unix(second, 0), Certainty: certainty}
	}
	type visits = []membrane.Visit
	for name, c := range map[string]struct {
		visits     visits
		hookFailed bool
		want       []string // the current one, and then the doubts
	}{
		"nothing else":            {nil, true, []string{"known"}},
		"the latest proven":       {visits{at(130, "b", membrane.Proven), at(120, "a", membrane.Proven)}, false, []string{"b"}},
		"proven, but earlier":     {visits{at(105, "a", membrane.Proven)}, true, []string{"known"}},
		"a fork's copied times":   {visits{at(110, "a", membrane.Proven)}, true, []string{"known"}},
		"anybody's":               {visits{at(120, "a", membrane.Possible)}, false, []string{"known"}},
		"anybody's, hook failed":  {visits{at(120, "a", membrane.Possible)}, true, []string{"known", "a"}},
		"likely":                  {visits{at(120, "a", membrane.Likely)}, false, []string{"known", "a"}},
		"proof after a doubt":     {visits{at(120, "a", membrane.Likely), at(130, "b", membrane.Proven)}, true, []string{"b"}},
		"seen to leave":           {visits{at(120, "left", membrane.Proven)}, false, []string{"known"}},
		"seen to leave, then not": {visits{at(120, "left", membrane.Proven)}, true, []string{"known", "left"}},
		"not an id":               {visits{at(120, "--flag", membrane.Proven)}, true, []string{"known"}},
	} {
		current, doubts := readVisits(run, append(c.visits, at(110, "known", membrane.Proven)), c.hookFailed)
		if got := append([]string{current}, doubts...); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
