package plugin

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spawn/spawn/membrane"
)

// parseSpec reads and checks a plugin's description. As in a manifest, the name may be left to the file's.
func parseSpec(name string, data []byte) (membrane.Spec, error) {
	spec := membrane.Spec{Name: name}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&spec); {
	case errors.Is(err, io.EOF):
		return spec, errors.New("it is empty")
	case err != nil:
		return spec, errors.New(strings.Replace(err.Error(), "json: unknown field", "no such key:", 1))
	case decoder.More():
		return spec, errors.New("something follows its JSON")
	}
	return spec, spec.Validate()
}

// withUnstatedAbilities returns the Spec of a membrane that may have a Read or an Observe, and not say so.
// Only a method of which the Spec shows no sign is tried, with the empty arguments that the conformance suite gives it too.
func withUnstatedAbilities(m membrane.Membrane) membrane.Spec {
	spec := m.Describe()
	spec.Can = slices.Clone(spec.Can)
	if !spec.Reads() {
		if _, err := m.Read("", 0); !errors.Is(err, errors.ErrUnsupported) {
			spec.Can = append(spec.Can, membrane.CanRead)
		}
	}
	if !spec.Observes() {
		if _, err := m.Observe(membrane.Process{}); !errors.Is(err, errors.ErrUnsupported) {
			spec.Can = append(spec.Can, membrane.CanObserve)
		}
	}
	return spec
}
