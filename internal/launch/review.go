package launch

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/spawn/spawn/internal/approval"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// Amendment is a restart that has been checked, for a unit to carry out with its own environment.
type Amendment struct {
	next  *record.Record
	fresh bool
}

// Amend checks a restart as the unit would run it.
func (l *Launcher) Amend(o Order) (Amendment, error) {
	src, err := l.resolve(o)
	if err == nil {
		err = l.recall(o, &src)
	}
	if err != nil {
		return Amendment{}, err
	}
	j, err := l.review(o, src)
	if err != nil {
		return Amendment{}, err
	}
	j.record.Grant, err = l.Caller.Check(j.forApproval(o))
	return Amendment{next: j.record, fresh: o.Fresh}, err
}

// CheckUnattended returns the error that a launch would meet with nobody there to allow it.
func (l *Launcher) CheckUnattended(o Order) error {
	unattended := *l
	unattended.Caller = &approval.Caller{Supervisor: l.Supervisor, Host: l.Caller.Host}
	_, err := unattended.Amend(o)
	return err
}

// Apply puts the new settings on the record of a run that has ended.
func (a Amendment) Apply(r *record.Record) {
	if r.Stillborn && r.Prior != nil {
		r.Conversation = r.Prior.Conversation
	}
	r.Stillborn = false
	if a.next.Settings.Auth != r.Settings.Auth {
		r.Billing = nil
	}
	r.Dir, r.Settings, r.Flags, r.Grant, r.Worktree = a.next.Dir, a.next.Settings, a.next.Flags, a.next.Grant, a.next.Worktree
	if a.fresh {
		r.Conversation = record.Conversation{Pinned: r.Conversation.Pinned}
	}
}

// review works out and checks the settings, leaving aside all that depends on this process's environment.
func (l *Launcher) review(o Order, src sources) (*job, error) {
	j := &job{sources: src, record: &record.Record{Name: src.name}}
	for _, step := range []func(Order, *job) error{l.chooseSettings, checkSameAgent, l.classify} {
		if err := step(o, j); err != nil {
			return nil, err
		}
	}
	s := j.record.Settings
	_, err := j.provider.Plan(membrane.Request{Name: j.name, Dir: j.record.Dir, Model: s.Model, Mode: s.Mode, Sandbox: s.Sandbox, Args: s.Args})
	return j, asUsage(err)
}

// Review is a cell as it would run, for a person to approve or a check to report on.
type Review struct {
	Cell       *cell.Cell
	Settings   cell.Settings
	Env        []string // NAME=value
	Loosenings []membrane.Loosening
	Approval   approval.Approval
}

// Review reads the cell that a word names.
func (l *Launcher) Review(target string) (Review, error) {
	o := Order{Target: target, Fresh: true}
	src, err := l.resolve(o)
	if r, _ := l.Store.Load(src.name); err == nil && r != nil {
		err = l.recallCell(o, &src, r)
		src.flags, src.basis = cell.Settings{}, &record.Record{Settings: cell.Settings{Provider: r.Settings.Provider, Dir: r.Settings.Dir}}
	}
	if err != nil {
		return Review{}, err
	}
	if src.cell == nil {
		return Review{}, fault.New(fault.Usage, "%s was launched without a cell; `spawn init %[1]s` writes one", target)
	}
	j, err := l.review(o, src)
	if err != nil {
		return Review{}, err
	}
	s := j.record.Settings
	review := Review{Cell: j.cell, Settings: s, Loosenings: j.record.Loosenings, Approval: approval.Of(j.cell, s)}
	// A value such as LD_PRELOAD's is what the person must judge, and a key is not for showing.
	secret := regexp.MustCompile(`(?i)(^|_)(key|token|secret|password|credentials?)($|_)`)
	for _, name := range slices.Sorted(maps.Keys(j.cell.Env)) {
		value := j.cell.Env[name]
		if secret.MatchString(name) {
			value = "(hidden)"
		}
		review.Env = append(review.Env, name+"="+value)
	}
	return review, nil
}

// CellPath returns the file that a word names, even if it is broken or gone.
func (l *Launcher) CellPath(target string) (string, error) {
	var src sources
	path, err := l.findCell(Order{Target: target}, &src)
	if r, _ := l.Store.Load(src.name); r != nil {
		path = r.Cell.Path
	}
	return cmp.Or(path, target), err
}

// Trial returns the plan of a named launch, with its files written, and the provider's own
// folder. It is for a caller that has a scratch store, and runs the CLI itself.
func (l *Launcher) Trial(o Order) (plan membrane.Plan, home string, err error) {
	j, err := l.prepare(o, sources{name: o.Name, flags: o.Flags}, false)
	if err != nil {
		return plan, "", err
	}
	return j.plan, j.record.Conversation.Home, l.Store.Stage(j.record, j.plan.Files)
}
