package agent

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// List returns these agents, or all, by name. One whose record is damaged is listed as
// unknown, with the reason. A name that has no record is an error, beside the others.
func (s *Supervisor) List(names ...string) ([]Status, error) {
	var records []*record.Record
	var failed map[string]error
	var err error
	if len(names) > 0 {
		records, failed = s.Store.Some(names)
	} else if records, failed, err = s.Store.All(); err != nil {
		return nil, err
	}
	resting := s.loadResting()
	looks := s.look(records, gaze{resting: resting})
	if len(names) == 0 {
		s.saveResting(resting, looks)
	}
	statuses := make([]Status, 0, len(looks)+len(failed))
	for _, l := range looks {
		statuses = append(statuses, l.Status)
	}
	for _, name := range slices.Sorted(maps.Keys(failed)) {
		if errors.Is(failed[name], record.ErrDamaged) {
			statuses = append(statuses, Status{Name: name, State: membrane.Unknown, Detail: failed[name].Error()})
		} else {
			err = errors.Join(err, failed[name])
		}
	}
	slices.SortFunc(statuses, func(a, b Status) int { return cmp.Compare(a.Name, b.Name) })
	return statuses, err
}
