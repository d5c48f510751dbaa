package provider

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/suggest"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/manifest"
	"github.com/spawn/spawn/membrane/plugin"
)

type originKind int

const (
	fromCore originKind = iota + 1
	fromShippedManifest
	fromManifest
	fromPlugin
)

// origin is where a provider is defined. Two are equal for as long as that file is unchanged.
type origin struct {
	kind           originKind
	path           string
	size, modified int64
}

func fileOrigin(kind originKind, path string) origin {
	o := origin{kind: kind, path: path}
	if info, err := os.Stat(path); err == nil {
		o.size, o.modified = info.Size(), info.ModTime().UnixNano()
	}
	return o
}

func (r *Registry) find(name string) (origin, error) {
	if !membrane.ValidName(name) {
		return origin{}, r.unknown(name)
	}
	executable := environ.Executable(plugin.Prefix+name, r.paths.Config("membranes"))
	file := r.configured(name+".yaml", name+".yml")
	switch inert := r.configured(plugin.Prefix + name); {
	case executable != "" && file != "":
		return origin{}, fault.New(fault.BadMembrane, "both %s and %s define %s; remove one", executable, file, name)
	case executable != "":
		return fileOrigin(fromPlugin, executable), nil
	case inert != "":
		return origin{}, fault.New(fault.BadMembrane, "plugin %s: it is not executable", inert)
	case file != "":
		return fileOrigin(fromManifest, file), nil
	case r.core(name) != nil:
		return origin{kind: fromCore}, nil
	}
	if _, err := fs.Stat(r.builtIns.Manifests, name+".yaml"); err == nil {
		return origin{kind: fromShippedManifest, path: name + ".yaml"}, nil
	}
	if executable = r.env.Find(plugin.Prefix + name); executable != "" {
		return fileOrigin(fromPlugin, executable), nil
	}
	return origin{}, r.unknown(name)
}

// configured returns the first of these files that is in the config folder, or "".
func (r *Registry) configured(files ...string) string {
	for _, file := range files {
		path := r.paths.Config("membranes", file)
		if _, err := os.Lstat(path); err == nil {
			return path
		}
	}
	return ""
}

// core returns the core provider of that name, or nil.
func (r *Registry) core(name string) membrane.Membrane {
	at := slices.IndexFunc(r.builtIns.Core, func(m membrane.Membrane) bool { return m.Describe().Name == name })
	if at < 0 {
		return nil
	}
	return r.builtIns.Core[at]
}

func (r *Registry) unknown(name string) error {
	names := r.Names()
	return fault.New(fault.Usage, "there is no provider %q (there are %s)%s", name, strings.Join(names, ", "), suggest.Hint(name, names))
}

func (r *Registry) load(ctx context.Context, name string, from origin) (*Provider, error) {
	switch from.kind {
	case fromCore:
		return inProcess(r.core(name), BuiltIn), nil
	case fromShippedManifest:
		return loadManifest(name, BuiltIn, func() ([]byte, error) { return fs.ReadFile(r.builtIns.Manifests, from.path) })
	case fromManifest:
		return loadManifest(name, from.path, func() ([]byte, error) { return cell.ReadFile(from.path) })
	}
	client, err := plugin.Open(ctx, from.path, name, r.env)
	if err != nil {
		return nil, fault.New(fault.BadMembrane, "%v", err)
	}
	p := newProvider(client.Membrane(ctx).Describe(), from.path)
	p.plugin = client
	return p, nil
}

func loadManifest(name, source string, read func() ([]byte, error)) (*Provider, error) {
	data, err := read()
	var m membrane.Base
	if err == nil {
		m, err = manifest.Parse(name, data)
	}
	if err != nil {
		return nil, fault.New(fault.BadMembrane, "manifest %s: %s", source, strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return inProcess(m, source), nil
}
