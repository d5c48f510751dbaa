package launch

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/suggest"
)

// ErrNothingToLaunch is a bare `spawn` in a folder with no cell.
var ErrNothingToLaunch = fault.New(fault.Usage, "give a name, a cell or a provider; see `spawn --help`")

// CellOrigin is how a launch came by its cell.
type CellOrigin int

// The origins.
const (
	CellByName   CellOrigin = iota // under cells/, or on the name's record
	CellByPath                     // the caller gave the file
	CellInFolder                   // spawn found it in a project's folder
)

// Sources are where a launch's settings come from.
type Sources struct {
	Request  Request
	Name     string // empty for an unnamed launch
	Instance int    // the N of NAME-N, or 0

	Flags      cell.Settings // the request's, over those that were given with the cell before
	Cell       *cell.Cell    // nil if there is none
	CellOrigin CellOrigin
	Config     cell.Config

	Last    *record.Record // the name's latest run, or nil
	Running bool           // Last has not ended
	Basis   *record.Record // the record to build on, or nil
}

// previous is the record of this same name to build on, or nil.
func (s Sources) previous() *record.Record {
	if s.Instance > 0 {
		return nil
	}
	return s.Basis
}

// Resolve finds the name and the cell.
func (p Planner) Resolve(req Request) (Sources, error) {
	config, err := cell.LoadConfig(p.Paths)
	if err != nil {
		return Sources{}, err
	}
	found, err := p.findTarget(req)
	if err != nil {
		return Sources{}, err
	}
	src := Sources{Request: req, Name: cmp.Or(req.Name, found.name), Flags: req.Flags, CellOrigin: found.origin, Config: config}
	if found.cellPath != "" {
		if src.Cell, err = cell.Load(found.cellPath, p.Paths.Home); err != nil {
			return Sources{}, err
		}
		src.Name = cmp.Or(src.Name, src.Cell.Name)
	}
	switch badName := cell.CheckName(src.Name); {
	case src.Name == "" && req.NewInstance:
		return Sources{}, fault.New(fault.Usage, "--new-instance needs a name to number: add --name NAME")
	case src.Name == "" && req.Worktree:
		return Sources{}, fault.New(fault.Usage, "--worktree needs a name for the branch: add --name NAME")
	case src.Name == "" || badName == nil:
		return src, nil
	case req.Name == "":
		return Sources{}, fault.New(fault.BadCell, "%s: %v; give the cell a `name:`", found.cellPath, badName)
	default:
		return Sources{}, fault.Invalid(badName)
	}
}

// target is what a request points at: a cell, a name that has a record, or neither.
type target struct {
	cellPath string
	origin   CellOrigin
	name     string
}

func (p Planner) findTarget(req Request) (target, error) {
	switch {
	case req.CellFile != "" && req.Target != "":
		return target{}, fault.New(fault.Usage, "give one cell, not both %s and --cell %s", req.Target, req.CellFile)
	case req.Kind == Again:
		return target{}, nil // the record says
	case req.CellFile != "":
		return p.cellAt(req.CellFile)
	case req.Target != "":
		return p.findWord(req)
	case req.Name != "" || req.Flags.Provider != "":
		return target{cellPath: cell.Named(p.Paths, req.Name)}, nil
	}
	if _, err := os.Lstat(filepath.Join(p.Caller.Dir, cell.FileName)); err == nil && p.Caller.Dir != "" {
		return p.cellAt(".")
	}
	if req.Flags.Changes(cell.Settings{}) == nil && req.Flags.Dir == "" && req.Prompt == "" && req.Detach != DetachAlways {
		return target{}, ErrNothingToLaunch
	}
	return target{}, nil
}

// findWord tries a cell's name, then an agent's, then a path.
func (p Planner) findWord(req Request) (target, error) {
	word := req.Target
	if path := cell.Named(p.Paths, word); path != "" {
		return target{cellPath: path}, nil
	}
	if cell.CheckName(word) == nil && p.Store.Has(word) {
		if req.Name != "" && req.Name != word {
			return target{}, fault.New(fault.Usage, "%s is a name already, so it cannot take --name %s; --new-instance starts another like it", word, req.Name)
		}
		return target{name: word}, nil
	}
	if !strings.ContainsAny(word, `./\`) {
		if info, err := os.Stat(filepath.Join(p.Caller.Dir, word)); err != nil || info.IsDir() {
			return target{}, p.unknownWord(req)
		}
	}
	return p.cellAt(word)
}

func (p Planner) unknownWord(req Request) error {
	word := req.Target
	names, _ := p.Store.Names()
	hint := suggest.Hint(word, slices.Concat(req.Commands, cell.Names(p.Paths), names))
	if slices.Contains(p.Providers.Names(), word) {
		hint = "; did you mean --provider " + word + "?"
	}
	return fault.New(fault.Usage, "%q is not a command, a cell or an agent%s", word, cmp.Or(hint, "; to start a new agent, use --name NAME, and see `spawn --help`"))
}

// cellAt takes a file, or a folder that holds one.
func (p Planner) cellAt(given string) (target, error) {
	path, err := p.Caller.Abs(given)
	if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
		return target{cellPath: filepath.Join(path, cell.FileName), origin: CellInFolder}, err
	}
	return target{cellPath: path, origin: CellByPath}, err
}

// CellPath returns the file that a word names, even if it is broken or gone.
func (p Planner) CellPath(word string) (string, error) {
	found, err := p.findTarget(Request{Target: word})
	if r, _ := p.Store.Load(found.name); r != nil {
		found.cellPath = r.Cell.Path
	}
	return cmp.Or(found.cellPath, word), err
}

// Recall adds what the name's latest record says.
func (p Planner) Recall(src Sources, last *record.Record, running bool) (Sources, error) {
	req := src.Request
	src.Last, src.Running, src.Basis = last, running, last
	// A failed start gives way to the run before it. With none, `--name X` begins anew,
	// while a restart or a bare `X` can only mean "try again".
	triesAgain := req.Repeats() || req.Target == src.Name
	if last.FailedAtStart && !running && (last.Prior != nil || !triesAgain) {
		src.Basis = last.Prior
	}
	switch {
	case src.Basis == nil:
		return src, nil
	case req.Repeats():
	case running:
		return src, nil // a launch changes nothing of it
	case req.Fresh && req.Flags.Provider != "" && req.Flags.Provider != src.Basis.Settings.Provider:
		return src, nil // nothing of the old provider's applies
	}
	return p.recallCell(src, src.Basis)
}

// recallCell rereads the cell that a name was launched from, with the flags that were given over it.
func (p Planner) recallCell(src Sources, r *record.Record) (Sources, error) {
	replaced := src.Cell != nil && (!src.Request.Repeats() || src.Cell.Path != r.Cell.Path)
	if r.Cell.Path == "" || replaced {
		return src, nil
	}
	src.Flags = src.Flags.Or(r.Flags)
	if r.Cell.Found {
		src.CellOrigin = CellInFolder
	}
	if src.Cell != nil {
		return src, nil
	}
	var err error
	src.Cell, err = cell.Load(movedCell(r, src.Request.Flags.Dir), p.Paths.Home)
	switch {
	case err == nil:
		return src, nil
	case isGone(r.Settings.Dir):
		return src, fmt.Errorf("%w\nthe folder of %s, %s, is gone; if it was renamed, use `spawn restart %[2]s --cwd NEW`", err, r.Name, r.Settings.Dir)
	}
	return src, fmt.Errorf("%w\n%s was launched from that cell; mend it, or once %[2]s has stopped, launch it from another with `spawn --name %[2]s --cell FILE`", err, r.Name)
}

// movedCell returns the path of a record's cell, which went along if it was in a folder that has been renamed to dir.
func movedCell(r *record.Record, dir string) string {
	inside, err := filepath.Rel(r.Settings.Dir, r.Cell.Path)
	if dir == "" || err != nil || !filepath.IsLocal(inside) || !isGone(r.Settings.Dir) {
		return r.Cell.Path
	}
	return filepath.Join(dir, inside)
}

// NextInstance returns the first NAME-N above after that has no record, with NAME's settings and nothing else of it.
func (p Planner) NextInstance(src Sources, after int) (Sources, error) {
	base, err := p.Store.Load(src.Name)
	if err == nil {
		src, err = p.recallCell(src, base)
		src.Basis = &record.Record{Settings: base.Settings}
		src.Request.Worktree = src.Request.Worktree || base.Worktree != nil
	}
	if err != nil && !fault.Is(err, fault.NoSuchAgent) {
		return src, err
	}
	n := max(after, 1) + 1
	for p.Store.Has(fmt.Sprintf("%s-%d", src.Name, n)) {
		n++
	}
	src.Name, src.Instance = fmt.Sprintf("%s-%d", src.Name, n), n
	if err := cell.CheckName(src.Name); err != nil {
		return src, fault.Invalid(err)
	}
	return src, nil
}

// CellAlone returns the sources of the cell that a word names, as anybody's launch of it would have them.
func (p Planner) CellAlone(word string) (Sources, error) {
	src, err := p.Resolve(Request{Target: word, Fresh: true})
	if err != nil {
		return src, err
	}
	if r, _ := p.Store.Load(src.Name); r != nil {
		if src, err = p.recallCell(src, r); err != nil {
			return src, err
		}
		src.Flags = cell.Settings{}
		src.Basis = &record.Record{Settings: cell.Settings{Provider: r.Settings.Provider, Dir: r.Settings.Dir}}
	}
	if src.Cell == nil {
		return src, fault.New(fault.Usage, "%s was launched without a cell; `spawn init %[1]s` writes one", word)
	}
	return src, nil
}
