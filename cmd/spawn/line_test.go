package main

import (
	"reflect"
	"slices"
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
		if asksForJSON(got.flags) {
			t.Errorf("%q asks for JSON", got.flags)
		}
	})
}
