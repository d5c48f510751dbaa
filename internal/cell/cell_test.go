package cell

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/property"
)

func load(t *testing.T, content string) (*Cell, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "lab.yaml")
	if err := errors.Join(os.WriteFile(path, []byte(content), 0o600), os.WriteFile(filepath.Join(filepath.Dir(path), "brief.md"), []byte("\ufeffone\r\ntwo\r\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	return Load(path, filepath.FromSlash("/home/me"))
}

func TestACellAsPeopleSaveItReadsLikeTheCleanOne(t *testing.T) {
	const clean = "provider: codex\nmode: no-ask\ncwd: ~/src\nstarter_prompt_path: brief.md\nenv:\n  A: 1.10\nargs:\n  - --x\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for _, content := range []string{
		clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), utf16, "---\n\n" + clean + "\n...\n", clean + "---\n",
		strings.NewReplacer("codex", "Codex", "no-ask", "NO-ASK ").Replace(clean),
		"base: &base {provider: codex, mode: ask}\n<<: *base\n" + strings.TrimPrefix(clean, "provider: codex\n"),
	} {
		c, err := load(t, content)
		if err != nil {
			t.Fatalf("%q: %v", content, err)
		}
		got := fmt.Sprintf("%s %s %s %s %q %v %v", c.Name, c.Provider, c.Mode, filepath.ToSlash(c.Dir), c.Starter, c.Env, c.Args)
		if want := `lab codex no-ask /home/me/src "one\ntwo\n" map[A:1.10] [--x]`; got != want {
			t.Errorf("%q: got %s", content, got)
		}
	}
}

func TestABadCellIsRefusedWithItsLine(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	for content, says := range map[string]string{
		"model: x\nMode: ask":              ":2: Mode: no such key; did you mean mode?",
		"starter-prompt: x":                "did you mean starter_prompt_path?",
		"mode: ask\nmode: no-ask":          ":2: mode is given twice",
		"mode: yolo":                       ":1: mode:",
		"provider:codex":                   "a space after each colon",
		"- a":                              ":1: expected `key: value`",
		"model: a\n---\nmodel: b":          ":3: a second document",
		"args: --x --y":                    "expected a list",
		"args:\n  - a\n  - b: c":           ":3: expected one value",
		"args:\n  -\n":                     "an item is missing",
		"env: [A=b]":                       "expected `key: value`",
		"env: {A=b}":                       "write NAME: value",
		"env: {SPAWN_NAME: x}":             "sets this variable itself",
		"git_identity: {name: a, tel: b}":  "not tel",
		"name: a b":                        "not a name",
		"session_id: ../x":                 "not a conversation's id",
		"schema_version: v2":               "not v1",
		"starter_prompt_path: missing.md":  ":1: starter_prompt_path:",
		"starter_prompt_path: .":           "not a file",
		"always_approve: true\nmode: ask":  "disagree",
		"env:\n\tA: x":                     ":2: this line is indented with a tab",
		"mode: ask\nmodel:\u00a0x\ncwd: .": ":2: a no-break space",
		"a: &a [*a]":                       "aliases",
		bomb:                               "aliases",
		strings.Repeat("#", 1<<20+1):       "1 MB",
	} {
		if _, err := load(t, content); !fault.Is(err, fault.BadCell) || !strings.Contains(err.Error(), says) {
			t.Errorf("%.40q: got %v, want %q", content, err, says)
		}
	}
}

func TestValuesComeThroughYAMLUnchanged(t *testing.T) {
	property.Check(t, func(s property.Source) {
		value := s.Valid()
		quoted := strconv.QuoteToASCII(value)
		c, err := load(t, fmt.Sprintf("args: [%s]\nenv: {A: %[1]s}\n", quoted))
		if err != nil || c.Args[0] != value || c.Env["A"] != value {
			t.Errorf("%s: got %+v (%v)", quoted, c, err)
		}
		if _, err := load(t, "env: "+strings.Join(s.Texts(), ": ")); err != nil && !strings.Contains(err.Error(), "lab.yaml") {
			t.Errorf("an error that names no file: %v", err)
		}
	})
}

func TestNamesAreExactlyThoseOfTheContract(t *testing.T) {
	contract := regexp.MustCompile(`\A[A-Za-z0-9][A-Za-z0-9_-]{0,63}\z`)
	property.Check(t, func(s property.Source) {
		for _, name := range []string{s.Text(), strings.Repeat("a", s.IntN(70)), "a" + s.Text() + "b"} {
			if ok := CheckName(name) == nil; ok != contract.MatchString(name) {
				t.Errorf("%q: accepted is %t", name, ok)
			}
		}
	})
}

func TestSchemaHasExactlyTheKeysThatLoad(t *testing.T) {
	data, err := os.ReadFile("../../schema/cell.schema.json")
	var schema jsonschema.Schema
	if err = errors.Join(err, json.Unmarshal(data, &schema)); err != nil {
		t.Fatal(err)
	}
	published := slices.Sorted(maps.Keys(schema.Properties))
	if loaded := slices.Sorted(maps.Keys(new(Cell).keys("", new(swarph), nil))); !slices.Equal(published, loaded) {
		t.Fatalf("the schema has %v, and a cell %v", published, loaded)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	// Each key takes its examples and its choices, and the two agree on a value of the wrong shape.
	for key, described := range schema.Properties {
		for _, value := range slices.Concat(described.Examples, described.Enum, []any{[]any{[]any{}}}) {
			document := map[string]any{key: value}
			content, _ := json.Marshal(document)
			_, loadErr := load(t, string(content))
			if schemaErr := resolved.Validate(document); (loadErr == nil) != (schemaErr == nil) {
				t.Errorf("%s: loading gives %v, and the schema %v", content, loadErr, schemaErr)
			}
		}
	}
}
