package launch

import (
	"cmp"
	"context"
	"strings"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/membrane"
)

// WriteCell writes a new cell with these settings, and always with a provider and an auth. It returns the file.
func (p Planner) WriteCell(ctx context.Context, name string, s cell.Settings) (string, error) {
	config, err := cell.LoadConfig(p.Paths)
	if err != nil {
		return "", err
	}
	installed, _ := p.Providers.Default(p.Caller.Env)
	// A cell can be written before its CLI is installed.
	s.Provider = cmp.Or(s.Provider, config.Provider, installed, p.Providers.BuiltInSpecs()[0].Name)
	chosen, err := p.Providers.Get(ctx, s.Provider)
	if err != nil {
		return "", err
	}
	if _, err := chosen.Membrane(ctx).Plan(membrane.Request{Model: s.Model, Effort: s.Effort, Mode: s.Mode, Args: s.Args}); err != nil {
		return "", asUsage(err)
	}
	here, err := p.Caller.Here()
	if err != nil {
		return "", err
	}
	if err := checkDir(cmp.Or(s.Dir, here)); err != nil {
		return "", err
	}
	var withheld []string
	if s.Auth = cmp.Or(s.Auth, config.Auth); s.Auth == "" {
		s.Auth, withheld = cell.Subscription, p.Caller.Env.Names(chosen.Spec.Billing)
	}
	path, err := cell.Create(p.Paths, here, name, s)
	if err == nil && len(withheld) > 0 {
		notes.Tellf(ctx, "the cell says `auth: subscription`, which withholds %s; change it to inherit to use that", strings.Join(withheld, ", "))
	}
	return path, err
}
