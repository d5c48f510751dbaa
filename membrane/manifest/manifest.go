// Package manifest makes a membrane from a YAML file, whose keys are those of [membrane.Spec].
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/spawn/spawn/membrane"
)

// Parse reads and checks the manifest of the provider with this name.
func Parse(name string, data []byte) (membrane.Base, error) {
	spec := membrane.Spec{Name: name}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	var rest yaml.Node
	switch err := decoder.Decode(&spec); {
	case errors.Is(err, io.EOF):
		return membrane.Base{}, errors.New("it is empty")
	case err != nil:
		return membrane.Base{}, reword(err)
	case decoder.Decode(&rest) == nil && rest.Content[0].Tag != "!!null":
		return membrane.Base{}, fmt.Errorf("line %d: a second document starts here, and a file holds one", rest.Line)
	case len(spec.Can) > 0:
		return membrane.Base{}, errors.New("can: is for a plugin's code; a manifest has status and transcript")
	case spec.Name != name:
		return membrane.Base{}, fmt.Errorf("name: %q differs from the file's name, %q", spec.Name, name)
	}
	return membrane.Base{Spec: spec}, spec.Validate()
}

// reword speaks of the file, where the library speaks of Go's types.
func reword(err error) error {
	message := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "unmarshal errors:\n  ")
	message = regexp.MustCompile(`field (\S+) not found in type \S+`).ReplaceAllString(message, "no such key: $1")
	message = strings.ReplaceAll(message, "cannot unmarshal !!map into string", `expected text; put a {placeholder} in quotes`)
	message = regexp.MustCompile(`cannot unmarshal .* into \[\]\S+`).ReplaceAllString(message, "expected a list, such as [a, b]")
	return errors.New(message)
}
