package provider

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/suggest"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/manifest"
	"github.com/spawn/spawn/membrane/plugin"
)

// Registry loads each provider when it is first needed, and at most once.
type Registry struct {
	Paths paths.Paths
	// Core are the built-ins that a launch with no provider chooses from, in that order.
	Core []membrane.Membrane
	// Manifests are the other built-ins, each as NAME.yaml.
	Manifests fs.FS

	mu     sync.Mutex
	loaded map[string]func() (*Provider, error)
}

// Get returns a provider. One in the config folder replaces a built-in; one on PATH does not.
func (r *Registry) Get(name string) (*Provider, error) {
	r.mu.Lock()
	load := r.loaded[name]
	if load == nil {
		load = sync.OnceValues(func() (*Provider, error) { return r.load(name) })
		if r.loaded == nil {
			r.loaded = map[string]func() (*Provider, error){}
		}
		r.loaded[name] = load
	}
	r.mu.Unlock()
	return load()
}

func (r *Registry) load(name string) (*Provider, error) {
	if !membrane.ValidName(name) {
		return nil, r.unknown(name)
	}
	executable := paths.Executable(plugin.Prefix+name, r.Paths.Config("membranes"))
	file := r.configured(name+".yaml", name+".yml")
	switch inert := r.configured(plugin.Prefix + name); {
	case executable != "" && file != "":
		return nil, fault.New(fault.BadMembrane, "both %s and %s define %s; remove one", executable, file, name)
	case executable != "":
		return open(executable, name)
	case inert != "":
		return nil, fault.New(fault.BadMembrane, "plugin %s: it is not executable", inert)
	case file != "":
		return read(file, name)
	}
	named := func(m membrane.Membrane) bool { return m.Describe().Name == name }
	if i := slices.IndexFunc(r.Core, named); i >= 0 {
		return newProvider(r.Core[i], BuiltIn), nil
	}
	if data, err := fs.ReadFile(r.Manifests, name+".yaml"); err == nil {
		m, err := manifest.Parse(name, data)
		return newProvider(m, BuiltIn), err
	}
	if executable = paths.Executable(plugin.Prefix+name, filepath.SplitList(os.Getenv("PATH"))...); executable != "" {
		return open(executable, name)
	}
	return nil, r.unknown(name)
}

func (r *Registry) configured(files ...string) string {
	for _, file := range files {
		if _, err := os.Lstat(r.Paths.Config("membranes", file)); err == nil {
			return r.Paths.Config("membranes", file)
		}
	}
	return ""
}

func (r *Registry) unknown(name string) error {
	names := r.Names()
	return fault.New(fault.Usage, "there is no provider %q (there are %s)%s", name, strings.Join(names, ", "), suggest.Hint(name, names))
}

func open(path, name string) (*Provider, error) {
	client, err := plugin.Open(path, name)
	if err != nil {
		return nil, fault.New(fault.BadMembrane, "%v", err)
	}
	return newProvider(client, path), nil
}

func read(path, name string) (*Provider, error) {
	data, err := cell.ReadFile(path)
	var m membrane.Base
	if err == nil {
		m, err = manifest.Parse(name, data)
	}
	if err != nil {
		return nil, fault.New(fault.BadMembrane, "manifest %s: %s", path, strings.Join(strings.Split(fmt.Sprint(err), "\n"), "; "))
	}
	return newProvider(m, path), nil
}

// BuiltIns returns enough of each built-in's data to recognise it as a caller, and starts no plugin.
func (r *Registry) BuiltIns() []membrane.Spec {
	var specs []membrane.Spec
	for _, m := range r.Core {
		specs = append(specs, m.Describe())
	}
	// They are compiled in, and the tests read each.
	files, _ := fs.ReadDir(r.Manifests, ".")
	for _, file := range files {
		data, _ := fs.ReadFile(r.Manifests, file.Name())
		spec, _ := manifest.Head(strings.TrimSuffix(file.Name(), ".yaml"), data)
		specs = append(specs, spec)
	}
	return specs
}

// Names lists every provider, built-ins first, and loads none.
func (r *Registry) Names() []string {
	var names []string
	for _, spec := range r.BuiltIns() {
		names = append(names, spec.Name)
	}
	for i, dir := range slices.Concat([]string{r.Paths.Config("membranes")}, filepath.SplitList(os.Getenv("PATH"))) {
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

// Default returns the first of the core agents whose CLI is installed.
func (r *Registry) Default() (string, error) {
	var advice []string
	for _, m := range r.Core {
		if p := newProvider(m, BuiltIn); !p.Spec.Shell {
			if p.Installed(r.Paths.Home) != "" {
				return p.Spec.Name, nil
			}
			advice = append(advice, fmt.Sprintf("\n  %s: %s", p.Spec.Name, p.Spec.Install))
		}
	}
	return "", fault.New(fault.NotInstalled, "no agent CLI is installed. Try spawn with `--provider shell`, or install one:%s", strings.Join(advice, ""))
}

// Close ends every plugin. A provider whose state rules are all data goes on reading state.
func (r *Registry) Close() { r.release(false) }

// Trim ends the plugins that have no state code of their own, for a command that stays to watch.
func (r *Registry) Trim() { r.release(true) }

func (r *Registry) release(keepObservers bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, load := range r.loaded {
		p, err := load()
		if err != nil || p.plugin == nil || keepObservers && p.Observes() {
			continue
		}
		p.plugin.Close()
		data := newProvider(membrane.Base{Spec: p.Spec}, p.Source)
		r.loaded[name] = func() (*Provider, error) { return data, nil } //nolint:unparam // the map's type
	}
}
