package agent

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"

	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// rest is what one list passes to the next about an agent whose screen read as idle.
// Until the pane prints again, the same screen would read the same, and need not be captured.
// It holds nothing of the screen, and losing it costs only time.
type rest struct {
	Quiet int64  `json:"quiet"`
	Basis string `json:"basis"`
}

// basis is all that a reading depends on, apart from what the pane prints.
func (l *Look) basis() string { return l.provider.RulesDigest() + l.signal.Status }

func (s *Supervisor) restingFile() string { return filepath.Join(s.Store.Dir, "idle.json") }

func (s *Supervisor) loadResting() (resting map[string]rest) {
	if data, err := os.ReadFile(s.restingFile()); err != nil || json.Unmarshal(data, &resting) != nil {
		return nil
	}
	return resting
}

func (s *Supervisor) saveResting(before map[string]rest, looks []*Look) {
	resting := map[string]rest{}
	for _, l := range looks {
		if l.State == membrane.Idle && l.Detail == "" && l.view.Quiet != 0 && (l.view.Captured || l.unchanged) {
			resting[l.Record.Run.Mark] = rest{Quiet: l.view.Quiet, Basis: l.basis()}
		}
	}
	if !maps.Equal(resting, before) {
		data, _ := json.Marshal(resting)
		_ = record.Write(s.restingFile(), data)
	}
}
