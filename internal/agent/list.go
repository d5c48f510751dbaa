package agent

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// Lister lists agents. Used again, it captures only the panes that have printed something.
type Lister struct {
	*Supervisor
	before map[string]*Look
}

// List returns these agents, or all, by name. One whose record is damaged is listed as
// unknown, with the reason. A name that has no record is an error, beside the others.
func (ls *Lister) List(names ...string) ([]Status, error) {
	var records []*record.Record
	var failed map[string]error
	var err error
	if len(names) > 0 {
		records, failed = ls.Store.Some(names)
	} else if records, failed, err = ls.Store.All(); err != nil {
		return nil, err
	}
	looks := ls.look(records, gaze{before: ls.before})
	ls.before = make(map[string]*Look, len(looks))
	statuses := make([]Status, 0, len(looks)+len(failed))
	for _, l := range looks {
		ls.before[l.Name], statuses = l, append(statuses, l.Status)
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
