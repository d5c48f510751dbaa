package record

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"

	"github.com/spawn/spawn/internal/bounded"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/membrane"
)

// maxPrompt is above the longest text that a send takes, with each byte of it made a picture.
const maxPrompt = 4 * bounded.MB

func (s Store) promptFile(name string, id int) string {
	return s.path(name, "prompts", strconv.Itoa(id))
}

// Prompt returns the text of a queued prompt that has no sender.
func (s Store) Prompt(name string, id int) (string, error) {
	text, err := bounded.ReadFile(s.promptFile(name, id), maxPrompt)
	return string(text), err
}

func (s Store) turnsFile(name string) string { return s.path(name, "turns.jsonl") }

// keepEnded comes before the record is written. If that fails, a later line for the same turn takes this one's place.
func (s Store) keepEnded(name string, turns []ledger.Turn) error {
	if len(turns) == 0 {
		return nil
	}
	var lines bytes.Buffer
	for _, turn := range turns {
		line, err := json.Marshal(turn)
		if err != nil {
			return err
		}
		lines.WriteByte('\n') // first, so that a line which was torn stays apart
		lines.Write(line)
	}
	return appendLine(s.turnsFile(name), lines.Bytes())
}

// Turn returns any turn that the name has had.
func (s Store) Turn(r *Record, id int) (ledger.Turn, error) {
	if turn, found := r.Ledger.Find(id); found {
		return turn, nil
	}
	if id < 1 || id > r.Ledger.Numbered {
		return ledger.Turn{}, fault.New(fault.Usage, "%s has no turn %d; `spawn log %[1]s` lists its turns", r.Name, id)
	}
	for turn, err := range s.EndedTurns(r.Name) {
		if err != nil || turn.ID == id {
			return turn, err
		}
	}
	return ledger.Turn{}, fmt.Errorf("turn %d of %s is missing from %s; `spawn log %[2]s` may have it", id, r.Name, s.turnsFile(r.Name))
}

// EndedTurns yields a name's, the latest first.
func (s Store) EndedTurns(name string) iter.Seq2[ledger.Turn, error] {
	return func(yield func(ledger.Turn, error) bool) {
		for line, err := range membrane.LinesBackward(s.turnsFile(name)) {
			var turn ledger.Turn
			torn := err == nil && json.Unmarshal(line, &turn) != nil
			if !torn && !yield(turn, err) {
				return
			}
		}
	}
}
