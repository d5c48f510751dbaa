package provider

import (
	"context"
	"sync"

	"github.com/spawn/spawn/internal/environ"
)

// Listing is a provider as `spawn providers` prints it.
type Listing struct {
	Name      string   `json:"name"`
	Source    string   `json:"source"`
	Installed bool     `json:"installed"`
	Binary    string   `json:"binary"`
	Supports  []string `json:"supports"`
	Error     string   `json:"error,omitempty"`
}

// List loads every provider, side by side so that those that hang cost one wait.
func (r *Registry) List(ctx context.Context, env environ.List) []Listing {
	names := r.Names()
	listings := make([]Listing, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() {
			p, err := r.Get(ctx, name)
			if err != nil {
				listings[i] = Listing{Name: name, Supports: []string{}, Error: err.Error()}
				return
			}
			binary := p.Installed(env, r.paths.Home)
			listings[i] = Listing{Name: name, Source: p.Source, Installed: binary != "", Binary: binary, Supports: p.supports()}
		})
	}
	group.Wait()
	return listings
}

func (p *Provider) supports() []string {
	s := p.Spec
	answers := false
	for _, rule := range s.Rules {
		answers = answers || len(rule.Yes) > 0
	}
	supported := []string{}
	for _, feature := range []struct {
		name string
		has  bool
	}{
		{"prompt", len(s.Args.Prompt) > 0},
		{"starter", len(s.Args.Starter)+len(s.Args.Prompt) > 0},
		{"model", len(s.Args.Model) > 0},
		{"effort", len(s.Args.Effort) > 0},
		{"mode", len(s.Modes) > 0},
		{"sandbox", len(s.Sandboxes) > 0},
		{"resume", len(s.Args.Resume) > 0},
		{"state", p.HasRules()},
		{"answer", answers},
		{"reply", s.Reads()},
	} {
		if feature.has {
			supported = append(supported, feature.name)
		}
	}
	return supported
}
