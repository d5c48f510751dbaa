package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/state"
)

// Sight checks that the caller can see and reach the agents that may be running. It changes nothing.
func Sight(ctx context.Context, looker state.Looker) []Finding {
	records, _, _ := looker.Store.All() // the check of the state folder reports those errors
	unseen := map[string][]string{}
	for _, look := range looker.LookAt(ctx, records) {
		o := look.Observation
		switch {
		case look.Blind() != nil:
			unseen["spawn "+o.Process.Blind] = append(unseen["spawn "+o.Process.Blind], look.Name)
		case o.Tmux.ServerAlive && o.Tmux.Problem != "":
			unseen[o.Tmux.Problem] = append(unseen[o.Tmux.Problem], look.Name)
		}
	}
	var findings []Finding
	for _, why := range slices.Sorted(maps.Keys(unseen)) {
		slices.Sort(unseen[why])
		findings = append(findings, Finding{"sight", Fail, fmt.Sprintf("blind to %s: %s", strings.Join(unseen[why], ", "), why)})
	}
	return findings
}
