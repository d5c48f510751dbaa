package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"gopkg.in/yaml.v3"

	"github.com/spawn/spawn/membrane"
)

var update = flag.Bool("update", false, "write manifest.schema.json")

func TestManifestSchemaIsThatOfTheSpec(t *testing.T) {
	derived, err := jsonschema.For[membrane.Spec](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[membrane.State](): {Enum: []any{"starting", "idle", "working", "blocked", "unknown"}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	derived.Schema, derived.Title = "https://json-schema.org/draft/2020-12/schema", "spawn membrane manifest"
	derived.Properties["modes"].PropertyNames = &jsonschema.Schema{Enum: []any{string(membrane.Ask), string(membrane.NoAsk)}}
	want, _ := json.MarshalIndent(derived, "", "  ")
	want = append(want, '\n')
	if *update {
		err = os.WriteFile("manifest.schema.json", want, 0o600)
	}
	if published, _ := os.ReadFile("manifest.schema.json"); err != nil || !bytes.Equal(published, want) {
		t.Fatalf("manifest.schema.json is out of date (%v); run `go test ./schema -update`", err)
	}

	resolved, err := derived.Resolve(nil)
	files, _ := filepath.Glob("../providers/manifests/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("%d manifests, %v", len(files), err)
	}
	for _, file := range files {
		var document map[string]any
		data, _ := os.ReadFile(file)
		if err := errors.Join(yaml.Unmarshal(data, &document), resolved.Validate(document)); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}
