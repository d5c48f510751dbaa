package ops

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/spawn/spawn/internal/approval"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/launch"
)

// CellRequest names a cell: by its path, by its name, or by an agent that was launched from it.
type CellRequest struct {
	Host string
	Cell string
}

// CellReview is a cell as it would run, for a person to judge.
type CellReview struct {
	Path        string        `json:"path"`
	Settings    cell.Settings `json:"settings"`
	Env         []string      `json:"env"` // NAME=value, with keys hidden
	StarterPath string        `json:"starter_path"`
	Starter     string        `json:"starter"`
	NeverAsksBy []string      `json:"never_asks_by"`
	Digest      string        `json:"sha256"`
}

// ReviewCell is the first half of an approval, and needs a person as that does.
func (o *Ops) ReviewCell(ctx context.Context, c caller.Caller, req CellRequest) (CellReview, error) {
	if elsewhere(c, req.Host) {
		return forward[CellReview](ctx, o, c, req.Host, reviewVerb, req)
	}
	choice, err := o.approvable(ctx, c, req.Cell)
	if err != nil {
		return CellReview{}, err
	}
	return CellReview{
		Path: choice.Cell.Path, Settings: choice.Settings, Env: shownEnv(choice.Cell.Env), Digest: choice.Cell.Digest,
		StarterPath: choice.Cell.StarterPath, Starter: choice.Cell.Starter, NeverAsksBy: settingsOf(choice.Loosenings),
	}, nil
}

// shownEnv keeps a value such as LD_PRELOAD's, which is what the person must judge, and hides a key.
func shownEnv(env map[string]string) (entries []string) {
	secret := regexp.MustCompile(`(?i)(^|_)(key|token|secret|password|credentials?)($|_)`)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		value := env[name]
		if secret.MatchString(name) {
			value = "(hidden)"
		}
		entries = append(entries, name+"="+value)
	}
	return entries
}

// ApproveRequest approves a cell as a person has just seen it.
type ApproveRequest struct {
	CellRequest
	Seen CellReview
}

// Approval is whether a cell has one now.
type Approval struct {
	Cell     string `json:"cell"`
	Approved bool   `json:"approved"`
}

// Approve lets anybody launch a cell as it is. It needs a person.
func (o *Ops) Approve(ctx context.Context, c caller.Caller, req ApproveRequest) (Approval, error) {
	if elsewhere(c, req.Host) {
		req.Seen = CellReview{Digest: req.Seen.Digest, Settings: req.Seen.Settings} // the rest may not fit a command line
		return forward[Approval](ctx, o, c, req.Host, approveVerb, req)
	}
	choice, err := o.approvable(ctx, c, req.Cell)
	if err != nil {
		return Approval{}, err
	}
	now, seen := approval.Of(choice.Cell, choice.Settings), req.Seen
	if now.Digest != seen.Digest || now.Provider != seen.Settings.Provider || now.Mode != seen.Settings.Mode {
		return Approval{}, fmt.Errorf("%s has changed since it was shown, so it is not approved", choice.Cell.Path)
	}
	if err := approval.Grant(o.store, now); err != nil {
		return Approval{}, err
	}
	return Approval{Cell: choice.Cell.Path, Approved: true}, nil
}

// approvable reads a cell for a person, and refuses anybody else.
func (o *Ops) approvable(ctx context.Context, c caller.Caller, word string) (launch.Choice, error) {
	planner := o.planner(c, o.identify(ctx, c))
	src, err := planner.CellAlone(word)
	if err != nil {
		return launch.Choice{}, err
	}
	choice, err := planner.Review(ctx, src)
	if err != nil {
		return choice, err
	}
	about := fault.Refusal{Mode: string(choice.Settings.Mode), Cell: choice.Cell.Path}
	return choice, o.requirePerson(ctx, c, "approve a cell", about, "approve", choice.Cell.Path)
}

// Revoke removes a cell's approval. Anybody may.
func (o *Ops) Revoke(ctx context.Context, c caller.Caller, req CellRequest) (Approval, error) {
	if elsewhere(c, req.Host) {
		return forward[Approval](ctx, o, c, req.Host, revokeVerb, req)
	}
	path, err := o.planner(c, identity{}).CellPath(req.Cell)
	if err != nil {
		return Approval{}, err
	}
	return Approval{Cell: path}, approval.Revoke(o.store, path)
}
