package manifest_test

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/spawn/spawn/membrane/manifest"
	"github.com/spawn/spawn/membrane/membranetest"
)

func TestEachKindOfBadManifestNamesItsCause(t *testing.T) {
	for content, says := range map[string]string{
		"":                             "empty",
		"binary: [":                    "line 1",
		"install: x":                   "binary: missing",
		"binary: ./x":                  "working folder",
		"binary: x\nname: other":       "file's name",
		"binary: x\nBilling: []":       "line 2: no such key: Billing",
		"binary: x\n---\nbinary: y":    "second document",
		"binary: x\nmarkers: A":        "expected a list",
		"binary: x\nbilling: ['*']":    "not the name of a variable",
		"binary: x\nmodes: {auto: []}": "neither ask nor no-ask",

		"binary: x\nargs: {model: [-m, {model}]}":                  "in quotes",
		"binary: x\nargs: {model: [-m]}":                           "must hold {model}",
		"binary: x\nargs: {always: ['{promt}']}":                   "{promt} has no value",
		"binary: x\nargs: {new: ['{id}']}":                         "needs args.resume",
		"binary: x\nno_ask: [{flags: [yolo]}]":                     "starts with a dash",
		"binary: x\nrules: [{state: done, screen: x}]":             "rule 1: state",
		"binary: x\nrules: [{state: idle}]":                        "needs a status, title or screen",
		"binary: x\nrules: [{state: idle, screen: (}]":             "rule 1: error parsing regexp",
		"binary: x\nrules: [{state: idle, screen: x, yes: ['y']}]": "only a blocked rule",
		"binary: x\ninput: {box: x}":                               "needs a group",
	} {
		if _, err := manifest.Parse("acme", []byte(content)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %q", content, err, says)
		}
	}
}

func TestManifestSavedOnWindowsReadsTheSame(t *testing.T) {
	clean, err := os.ReadFile("../../examples/manifest/python.yaml")
	want, parseErr := manifest.Parse("python", clean)
	if err = errors.Join(err, parseErr); err != nil {
		t.Fatal(err)
	}
	membranetest.Run(t, want)
	if got, err := manifest.Parse("python", []byte("\ufeff"+strings.ReplaceAll(string(clean), "\n", "\r\n"))); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v (%v)", got, err)
	}
}
