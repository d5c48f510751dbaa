package ops

import (
	"context"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/doctor"
	"github.com/spawn/spawn/internal/provider"
)

// InitRequest asks for a new cell: cells/NAME.yaml, or with no name a cell.yaml in the caller's folder.
type InitRequest struct {
	Host  string
	Name  string
	Flags Flags
}

// NewCell is the file that Init wrote.
type NewCell struct {
	Path string `json:"path"`
}

// Init never overwrites.
func (o *Ops) Init(ctx context.Context, c caller.Caller, req InitRequest) (NewCell, error) {
	if elsewhere(c, req.Host) {
		return forward[NewCell](ctx, o, c, req.Host, initVerb, req)
	}
	settings, err := o.settings(c, req.Flags)
	if err != nil {
		return NewCell{}, err
	}
	path, err := o.planner(c, identity{}).WriteCell(ctx, req.Name, settings)
	return NewCell{Path: path}, err
}

// ProvidersRequest asks which providers a host has.
type ProvidersRequest struct{ Host string }

// Providers loads each, and says what it supports.
func (o *Ops) Providers(ctx context.Context, c caller.Caller, req ProvidersRequest) ([]provider.Listing, error) {
	if elsewhere(c, req.Host) {
		return forward[[]provider.Listing](ctx, o, c, req.Host, providersVerb, req)
	}
	return o.providers.List(ctx, c.Env), nil
}

// DoctorRequest asks for a host to be checked.
type DoctorRequest struct {
	Host     string
	Provider string // if not empty, that membrane and its real CLI are checked too
}

// Finding is one of doctor's checks.
type Finding = doctor.Finding

// Doctor returns a finding for each check. One that fails is not an error.
func (o *Ops) Doctor(ctx context.Context, c caller.Caller, req DoctorRequest) ([]Finding, error) {
	if elsewhere(c, req.Host) {
		return forward[[]Finding](ctx, o, c, req.Host, doctorVerb, req)
	}
	planner := o.planner(c, o.identify(ctx, c))
	findings := append(doctor.Machine(ctx, planner), doctor.Sight(ctx, o.looker(c))...)
	if req.Provider == "" {
		return findings, nil
	}
	p, err := o.providers.Get(ctx, req.Provider)
	if err != nil {
		return nil, err
	}
	return append(findings, doctor.Provider(ctx, planner, p)...), nil
}

// ExamineRequest asks how an agent's state is read.
type ExamineRequest struct {
	Host string
	Name string
}

// Examine returns the evidence for an agent's state, and saves its screen in the caller's folder, whichever host it is on.
func (o *Ops) Examine(ctx context.Context, c caller.Caller, req ExamineRequest) ([]Finding, error) {
	exam, err := o.examine(ctx, c, req)
	if err != nil || exam.Capture == nil {
		return exam.Findings, err
	}
	return append(exam.Findings, doctor.Save(c.Dir, req.Name, exam.Capture)), nil
}

func (o *Ops) examine(ctx context.Context, c caller.Caller, req ExamineRequest) (doctor.Examination, error) {
	if elsewhere(c, req.Host) {
		return forward[doctor.Examination](ctx, o, c, req.Host, examineVerb, req)
	}
	return doctor.Agent(ctx, o.looker(c), req.Name)
}

// These list what this host has by name. They look at no agent, and start no plugin.

// AgentNames lists the names that have records.
func (o *Ops) AgentNames() ([]string, error) { return o.store.Names() }

// CellNames lists the cells under cells/.
func (o *Ops) CellNames() []string { return cell.Names(o.paths) }

// ProviderNames lists the providers, built-ins first.
func (o *Ops) ProviderNames() []string { return o.providers.Names() }

// Hosts lists the other hosts in config.yaml.
func (o *Ops) Hosts() ([]string, error) {
	config, err := cell.LoadConfig(o.paths)
	return config.Hosts, err
}
