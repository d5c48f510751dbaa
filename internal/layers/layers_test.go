package layers

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/spawn/spawn/"

// packages are folders of this module. "x/..." is x and all under it.
type packages []string

func (p packages) has(pkg string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		parent, isTree := strings.CutSuffix(pattern, "/...")
		return pkg == parent || isTree && strings.HasPrefix(pkg, parent+"/")
	})
}

// layers run from the top down. A package may import only those of a later line.
var layers = []packages{
	{"acceptance", "bench", "e2e", "schema", "examples/...", "internal/layers", "internal/testbed/..."},
	{"cmd/spawn"},
	{"cmd/spawn/warmup"},
	{"cmd/spawn/pane", "providers/..."},
	{"internal/top"},
	{"internal/table"},
	{"internal/fleet"},
	{"internal/ops"},
	{"internal/doctor", "internal/watcher"},
	{"internal/launch", "internal/turn"},
	{"internal/state", "internal/approval", "internal/worktree", "internal/systemd", "internal/remote"},
	{"internal/record", "internal/provider", "internal/agent", "internal/caller", "internal/notify"},
	{"internal/ledger"},
	{"internal/transcript"},
	{"internal/cell", "membrane/manifest", "membrane/membranetest", "membrane/plugin"},
	{"internal/engine", "membrane/plugin/internal/wire"},
	{"membrane"},
	{"internal/handoff"},
	{"tmuxlaunch"},
	{"internal/paths", "internal/proc", "internal/journal"},
	{"internal/fault"},
	{
		"internal/bounded", "internal/child", "internal/deadline", "internal/durable", "internal/environ", "internal/fate", "internal/handoff/receiver",
		"internal/notes", "internal/parallel", "internal/plain", "internal/property", "internal/suggest",
	},
}

var (
	// faces turn what a user does into calls to ops.
	faces = packages{"cmd/spawn/...", "internal/top", "internal/table", "internal/fleet"}
	// core is what they reach only through ops, where the rules are.
	core = packages{
		"internal/record", "internal/state", "internal/turn", "internal/launch", "internal/approval", "internal/provider",
		"internal/doctor", "internal/worktree", "internal/systemd", "tmuxlaunch", "internal/ledger", "internal/watcher",
	}
	providers = packages{"providers/..."}
	testbed   = packages{"internal/testbed/..."}
)

// source is a file that is not a test.
type source struct {
	name, pkg string
	syntax    *ast.File
}

// sources parses the files itself, so that those of every system count, and `go test` sees when one changes.
func sources(t *testing.T) []source {
	t.Helper()
	root := os.DirFS("../..")
	var found []source
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && isSkipped(entry.Name()):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		found = append(found, source{name: name, pkg: path.Dir(name), syntax: syntax})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func isSkipped(folder string) bool {
	return folder[0] == '.' || folder == "testdata" || folder == "node_modules"
}

func importPath(spec *ast.ImportSpec) string {
	imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
	return imported
}

// forbidImports fails the test for each import within this module that breaks a rule.
func forbidImports(t *testing.T, rule string, breaks func(from, to string) bool) {
	t.Helper()
	for _, file := range sources(t) {
		for _, spec := range file.syntax.Imports {
			if to, own := strings.CutPrefix(importPath(spec), module); own && breaks(file.pkg, to) {
				t.Errorf("%s imports %s, but %s", file.name, to, rule)
			}
		}
	}
}

// depth is -1 for a package that is in no layer.
func depth(pkg string) int {
	return slices.IndexFunc(layers, func(layer packages) bool { return layer.has(pkg) })
}

func TestLayersListEveryPackageAndNoOther(t *testing.T) {
	files := sources(t)
	for _, file := range files {
		if depth(file.pkg) < 0 {
			t.Errorf("%s is in no layer; add %s to the table", file.name, file.pkg)
		}
	}
	for _, pattern := range slices.Concat(slices.Concat(layers...), faces, core) {
		if !slices.ContainsFunc(files, func(file source) bool { return packages{pattern}.has(file.pkg) }) {
			t.Errorf("%s is listed, and does not exist", pattern)
		}
	}
}

func TestImportsPointDown(t *testing.T) {
	forbidImports(t, "that is not in a lower layer", func(from, to string) bool {
		return depth(to) <= depth(from) && (!testbed.has(from) || !testbed.has(to))
	})
}

func TestFacesGoThroughOps(t *testing.T) {
	forbidImports(t, "a face reaches the core only through internal/ops", func(from, to string) bool {
		return faces.has(from) && core.has(to)
	})
}

func TestProvidersNeedOnlyTheMembrane(t *testing.T) {
	forbidImports(t, "a provider may import only membrane", func(from, to string) bool {
		return providers.has(from) && to != "membrane"
	})
}

func TestOnlyTheCommandKnowsTheProviders(t *testing.T) {
	forbidImports(t, "only cmd/spawn may name a provider", func(from, to string) bool {
		return providers.has(to) && from != "cmd/spawn" && !testbed.has(from)
	})
}

// processWide is what belongs to the process, which may be serving many callers.
var processWide = map[string][]string{
	"os":            {"Getenv", "LookupEnv", "Environ", "Getwd", "Executable", "Stdin", "Stdout", "Stderr", "Exit"},
	"path/filepath": {"Abs"},
	"syscall":       {"Exec"},
}

// processWideUses follows an import that has been renamed.
func processWideUses(file *ast.File) (uses []string) {
	forbidden := map[string][]string{}
	for _, spec := range file.Imports {
		name := path.Base(importPath(spec))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		forbidden[name] = processWide[importPath(spec)]
	}
	for node := range ast.Preorder(file) {
		selector, ok := node.(*ast.SelectorExpr)
		if !ok {
			continue
		}
		if pkg, ok := selector.X.(*ast.Ident); ok && slices.Contains(forbidden[pkg.Name], selector.Sel.Name) {
			uses = append(uses, pkg.Name+"."+selector.Sel.Name)
		}
	}
	return uses
}

func TestCoreLeavesTheProcessToItsCaller(t *testing.T) {
	exempt := slices.Concat(faces, testbed, packages{"internal/caller", "internal/handoff/receiver"})
	for _, file := range sources(t) {
		if exempt.has(file.pkg) || file.name == "membrane/plugin/serve.go" {
			continue
		}
		for _, use := range processWideUses(file.syntax) {
			t.Errorf("%s uses %s; take that from a caller.Caller, or leave it to the command", file.name, use)
		}
	}
}
