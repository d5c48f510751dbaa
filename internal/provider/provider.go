// Package provider finds membranes: built in, in the config folder, and on PATH.
package provider

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/plugin"
)

// BuiltIn is the Source of a membrane that is part of spawn.
const BuiltIn = "built-in"

// Provider is a membrane that has been loaded. It is safe for concurrent use.
type Provider struct {
	Spec   membrane.Spec
	Source string // BuiltIn, or a file

	// Reader returns the compiled rules.
	Reader func() *engine.Reader
	// RulesDigest changes when the rules do.
	RulesDigest func() string

	inProcess membrane.Membrane // nil for a plugin
	plugin    *plugin.Client
}

func newProvider(spec membrane.Spec, source string) *Provider {
	return &Provider{
		Spec: spec, Source: source,
		// Its patterns were checked on loading, or by the built-in's tests.
		Reader:      sync.OnceValue(func() *engine.Reader { return engine.LazyReader(spec) }),
		RulesDigest: sync.OnceValue(func() string { return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, spec.Rules))) }),
	}
}

func inProcess(m membrane.Membrane, source string) *Provider {
	p := newProvider(m.Describe(), source)
	p.inProcess = m
	return p
}

// Membrane returns the provider's code. If that is a plugin, its calls end with ctx.
func (p *Provider) Membrane(ctx context.Context) membrane.Membrane {
	if p.plugin != nil {
		return p.plugin.Membrane(ctx)
	}
	return p.inProcess
}

// HasRules reports whether the provider can tell one state from another.
func (p *Provider) HasRules() bool { return len(p.Spec.Rules) > 0 }

// Binary returns the path of a CLI, given the agent's environment, home and folder.
func (p *Provider) Binary(name string, env environ.List, home, dir string) (string, error) {
	dirs := env.Path()
	for _, install := range p.Spec.InstallDirs {
		dirs = append(dirs, filepath.Join(home, install))
	}
	file := name
	if strings.ContainsAny(name, "/"+string(os.PathSeparator)) {
		if !filepath.IsAbs(name) {
			file = filepath.Join(dir, name)
		}
		dirs, file = []string{filepath.Dir(file)}, filepath.Base(file)
	}
	if path := environ.Executable(file, dirs...); path != "" {
		return path, nil
	}
	advice := "install it, or add its folder to PATH"
	if p.Spec.Shell {
		advice = p.Spec.Install
	} else if p.Spec.Install != "" {
		advice = "to install it: " + p.Spec.Install
	}
	return "", fault.New(fault.NotInstalled, "%s is not installed, or not on PATH; %s", name, advice)
}

// Installed returns the path of the provider's CLI as a caller with this environment would find it, or "".
func (p *Provider) Installed(env environ.List, home string) string {
	path, _ := p.Binary(p.Spec.Binary, env, home, "")
	return path
}
