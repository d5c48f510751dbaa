package provider

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/plugin"
)

// BuiltIns are the providers that are part of spawn.
type BuiltIns struct {
	// Core are those that a launch with no provider chooses from, in that order.
	Core []membrane.Membrane
	// Manifests are the others, each as NAME.yaml.
	Manifests fs.FS
	// Index has the name, binary and markers of each manifest.
	Index []membrane.Spec
}

// Registry loads each provider when it is first needed, and again if its file changes. It is safe for concurrent use.
type Registry struct {
	builtIns BuiltIns
	paths    paths.Paths
	env      environ.List

	mu      sync.Mutex
	entries map[string]*entry
}

// entry is what the registry knows of one name.
type entry struct {
	turn *semaphore.Weighted // guards the rest; a mutex would hold a caller past its deadline while a plugin starts

	checked  time.Time
	origin   origin
	provider *Provider
	err      error
}

// NewRegistry returns one that finds plugins on env's PATH, and starts them with its basic variables.
func NewRegistry(builtIns BuiltIns, p paths.Paths, env environ.List) *Registry {
	return &Registry{builtIns: builtIns, paths: p, env: env, entries: map[string]*entry{}}
}

// Get returns a provider. One in the config folder replaces a built-in; one on PATH does not.
func (r *Registry) Get(ctx context.Context, name string) (*Provider, error) {
	e := r.entry(name)
	// One that needs no wait is given even after the deadline.
	if !e.turn.TryAcquire(1) {
		if err := e.turn.Acquire(ctx, 1); err != nil {
			return nil, err
		}
	}
	defer e.turn.Release(1)
	if time.Since(e.checked) < plugin.RetryAfter {
		return e.provider, e.err
	}
	origin, err := r.find(name)
	if err == nil && e.err == nil && origin == e.origin {
		e.checked = time.Now()
		return e.provider, nil
	}
	var loaded *Provider
	if err == nil {
		loaded, err = r.load(ctx, name, origin)
	}
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err() // which says nothing of the provider
	}
	if e.provider != nil && e.provider.plugin != nil {
		e.provider.plugin.Close()
	}
	e.checked, e.origin, e.provider, e.err = time.Now(), origin, loaded, err
	return loaded, err
}

func (r *Registry) entry(name string) *entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries[name] == nil {
		r.entries[name] = &entry{turn: semaphore.NewWeighted(1)}
	}
	return r.entries[name]
}

// BuiltInSpecs returns enough of each built-in's data to recognise it as a caller, and loads none.
func (r *Registry) BuiltInSpecs() []membrane.Spec {
	var specs []membrane.Spec
	for _, m := range r.builtIns.Core {
		specs = append(specs, m.Describe())
	}
	return append(specs, r.builtIns.Index...)
}

// Names lists every provider, built-ins first, and loads none.
func (r *Registry) Names() []string {
	var names []string
	for _, spec := range r.BuiltInSpecs() {
		names = append(names, spec.Name)
	}
	for i, dir := range slices.Concat([]string{r.paths.Config("membranes")}, r.env.Path()) {
		if !filepath.IsAbs(dir) {
			continue
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			name, ok := strings.CutPrefix(proc.Program(entry.Name()), plugin.Prefix)
			if ext := filepath.Ext(name); i == 0 && (ext == ".yaml" || ext == ".yml") {
				name, ok = strings.TrimSuffix(name, ext), true
			}
			if ok && membrane.ValidName(name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// Default returns the first of the core agents whose CLI a caller with this environment has installed.
func (r *Registry) Default(env environ.List) (string, error) {
	var advice []string
	for _, m := range r.builtIns.Core {
		p := inProcess(m, BuiltIn)
		if p.Spec.Shell {
			continue
		}
		if p.Installed(env, r.paths.Home) != "" {
			return p.Spec.Name, nil
		}
		advice = append(advice, fmt.Sprintf("\n  %s: %s", p.Spec.Name, p.Spec.Install))
	}
	return "", fault.New(fault.NotInstalled, "no agent CLI is installed. Try spawn with `--provider shell`, or install one:%s", strings.Join(advice, ""))
}

// Close ends every plugin's process. A later call that needs one starts it again.
func (r *Registry) Close() {
	for _, p := range r.plugins(context.Background()) {
		p.plugin.Close()
	}
}

// Trim ends the processes that a look does not need, for a caller that stays to watch.
func (r *Registry) Trim(ctx context.Context) {
	for _, p := range r.plugins(ctx) {
		if !p.plugin.Observes() {
			p.plugin.Rest()
		}
	}
}

// plugins returns the providers that have been loaded from one.
func (r *Registry) plugins(ctx context.Context) []*Provider {
	r.mu.Lock()
	entries := slices.Collect(maps.Values(r.entries))
	r.mu.Unlock()
	var plugins []*Provider
	for _, e := range entries {
		if e.turn.Acquire(ctx, 1) != nil {
			break
		}
		if e.provider != nil && e.provider.plugin != nil {
			plugins = append(plugins, e.provider)
		}
		e.turn.Release(1)
	}
	return plugins
}
