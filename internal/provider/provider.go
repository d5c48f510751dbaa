// Package provider finds membranes: built in, in the config folder, and on PATH.
package provider

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/plugin"
)

// BuiltIn is the Source of a membrane that is part of spawn.
const BuiltIn = "built-in"

// Provider is a membrane that has been loaded.
type Provider struct {
	membrane.Membrane
	Spec   membrane.Spec
	Source string // BuiltIn, or a file

	// Reader returns the compiled rules.
	Reader func() *membrane.Reader
	// RulesDigest changes when the rules do.
	RulesDigest func() string
	// Reads reports whether the membrane can read transcripts.
	Reads func() bool
	// Observes reports whether it has state code of its own.
	Observes func() bool

	plugin *plugin.Client
}

func newProvider(m membrane.Membrane, source string) *Provider {
	p := &Provider{Membrane: m, Spec: m.Describe(), Source: source}
	p.plugin, _ = m.(*plugin.Client)
	p.Reader = sync.OnceValue(func() *membrane.Reader {
		reader, _ := membrane.NewReader(p.Spec) // checked on loading, or by the built-in's tests
		return reader
	})
	p.RulesDigest = sync.OnceValue(func() string { return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, p.Spec.Rules))) })
	p.Reads = sync.OnceValue(func() bool {
		_, err := m.Read("", 0)
		return !errors.Is(err, errors.ErrUnsupported)
	})
	p.Observes = sync.OnceValue(func() bool {
		_, err := m.Observe(membrane.Process{})
		return !errors.Is(err, errors.ErrUnsupported)
	})
	return p
}

// Binary returns the path of a CLI, given the agent's PATH, home and folder.
func (p *Provider) Binary(name, searchPath, home, dir string) (string, error) {
	dirs := filepath.SplitList(searchPath)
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
	if path := paths.Executable(file, dirs...); path != "" {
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

// Installed returns the path of the provider's CLI as this process would find it, or "".
func (p *Provider) Installed(home string) string {
	path, _ := p.Binary(p.Spec.Binary, os.Getenv("PATH"), home, "")
	return path
}
