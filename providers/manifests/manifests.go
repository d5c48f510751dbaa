// Package manifests holds the providers that ship as YAML.
package manifests

import (
	"embed"
	"strings"

	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/manifest"
)

//go:embed *.yaml
var files embed.FS

// All returns their membranes.
func All() (all []membrane.Membrane) {
	entries, _ := files.ReadDir(".")
	for _, entry := range entries {
		data, _ := files.ReadFile(entry.Name())
		m, err := manifest.Decode(strings.TrimSuffix(entry.Name(), ".yaml"), data)
		if err != nil {
			panic(entry.Name() + ": " + err.Error()) // it is compiled in, and the tests load it
		}
		all = append(all, m)
	}
	return all
}
