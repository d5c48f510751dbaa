package main

import (
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/property"
)

func TestValuesAndTheAgentsArgumentsAreNeverReadAsFlagsOrCommands(t *testing.T) {
	property.Check(t, func(s property.Source) {
		prompt, rest := []string{s.Text(), "--", "ls", "--json"}[s.IntN(4)], append(s.Texts(), "rm", "--dry-run")
		got, err := parseLine(newSession().app(), slices.Concat([]string{"--prompt", prompt, "lab", "-d", "--"}, rest))
		want := line{flags: []string{"--prompt=" + prompt, "--detach"}, operands: []string{"lab"}, rest: rest}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %q (%v), want %q", got, err, want)
		}
		if again, err := parseLine(newSession().app(), got.words()); err != nil || !reflect.DeepEqual(again, want) {
			t.Errorf("put together again, it reads as %q (%v)", again, err)
		}
	})
}

func TestImportsPointOneWay(t *testing.T) {
	const module = "github.com/spawn/spawn/"
	out, err := exec.Command("go", "list", "-f", "{{.ImportPath}} {{join .Imports \" \"}}", module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	forbidden := map[string][]string{
		"tmuxlaunch": {"membrane", "internal", "providers"},
		"membrane":   {"internal", "providers"},
		"providers":  {"internal", "tmuxlaunch"},
		"internal":   {"providers"},
	}
	for row := range strings.Lines(string(out)) {
		paths := strings.Fields(row)
		layer, _, _ := strings.Cut(strings.TrimPrefix(paths[0], module), "/")
		for _, other := range forbidden[layer] {
			if !strings.Contains(paths[0], "testbed") && slices.ContainsFunc(paths[1:], func(p string) bool { return strings.HasPrefix(p, module+other) }) {
				t.Errorf("%s imports %s", paths[0], other)
			}
		}
	}
}
