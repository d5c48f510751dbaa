package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/suggest"
)

// ErrNothingToLaunch is a bare `spawn` in a folder with no cell.
var ErrNothingToLaunch = errors.New("nothing to launch")

// sources are where a launch's settings come from.
type sources struct {
	name     string
	instance int  // the N of NAME-N
	worktree bool // NAME has one, so NAME-N gets its own

	flags    cell.Settings
	cell     *cell.Cell
	explicit bool // the caller named the cell's file
	found    bool // spawn found it by itself
	config   cell.Config

	last  *agent.Look    // the name's latest run, if it has had one
	basis *record.Record // the record to build on
}

func (s sources) running() bool { return s.last != nil && !s.last.State.Over() }

// resolve finds the name and the cell, which takes no lock.
func (l *Launcher) resolve(o Order) (src sources, err error) {
	src = sources{name: o.Name, flags: o.Flags}
	if src.config, err = cell.LoadConfig(l.Paths); err != nil {
		return src, err
	}
	path, err := l.findCell(o, &src)
	if err == nil && path != "" {
		if src.cell, err = cell.Load(path, l.Paths.Home); err == nil {
			src.name = cmp.Or(src.name, src.cell.Name)
		}
	}
	if err != nil {
		return src, err
	}
	if src.name == "" && o.NewInstance {
		return src, fault.New(fault.Usage, "--new-instance needs a name to number: add --name NAME")
	}
	if src.name == "" && o.Worktree {
		return src, fault.New(fault.Usage, "--worktree needs a name for the branch: add --name NAME")
	}
	if err := cell.CheckName(src.name); err != nil && src.name != "" {
		if o.Name == "" {
			return src, fault.New(fault.BadCell, "%s: %v; give the cell a `name:`", path, err)
		}
		return src, fault.New(fault.Usage, "%v", err)
	}
	return src, nil
}

func (l *Launcher) findCell(o Order, src *sources) (string, error) {
	word := cmp.Or(o.CellFile, o.Target)
	switch {
	case o.CellFile != "" && o.Target != "":
		return "", fault.New(fault.Usage, "give one cell, not both %s and --cell %s", o.Target, o.CellFile)
	case o.Again && !o.Service:
		return "", nil // the record says
	case word == "" && (o.Name != "" || o.Flags.Provider != ""):
		return cell.Named(l.Paths, o.Name), nil
	case word == "":
		if _, err := os.Lstat(cell.FileName); err == nil {
			word = "."
		} else if o.Flags.Changes(cell.Settings{}) == nil && o.Flags.Dir == "" && o.Prompt == "" && !o.Detach {
			return "", ErrNothingToLaunch
		} else {
			return "", nil
		}
	}
	if o.CellFile == "" && cell.CheckName(word) == nil {
		if path := cell.Named(l.Paths, word); path != "" {
			return path, nil
		}
		if l.taken(word) {
			if o.Name != "" && o.Name != word {
				return "", fault.New(fault.Usage, "%s is a name already, so it cannot take --name %s; --new-instance starts another like it", word, o.Name)
			}
			src.name = word
			return "", nil
		}
	}
	path, err := filepath.Abs(word)
	info, statErr := os.Stat(path)
	switch isWord := o.CellFile == "" && !strings.ContainsAny(word, `./\`); {
	case isWord && (statErr != nil || info.IsDir()):
		names, _ := l.Store.Names()
		hint := suggest.Hint(word, slices.Concat(o.Verbs, cell.Names(l.Paths), names))
		if slices.Contains(l.Providers.Names(), word) {
			hint = "; did you mean --provider " + word + "?"
		}
		return "", fault.New(fault.Usage, "%q is not a command, a cell or an agent%s", word, cmp.Or(hint, "; to start a new agent, use --name NAME, and see `spawn --help`"))
	case statErr == nil && info.IsDir():
		src.found = true
		return filepath.Join(path, cell.FileName), err
	}
	src.explicit = true
	return path, err
}

func (l *Launcher) taken(name string) bool {
	_, err := os.Lstat(l.Store.File(name))
	return err == nil
}

// recall adds what the record says. The caller holds the name's lock.
func (l *Launcher) recall(o Order, src *sources) (err error) {
	src.last, err = l.Look(src.name)
	if fault.Is(err, fault.NoSuchAgent) && (!o.Again || src.cell != nil) {
		return nil
	} else if err != nil {
		return err
	}
	src.basis = src.last.Record
	// A failed start gives way to the run before it. With none, `--name X` begins anew,
	// while a restart or a bare `X` can only mean "try again".
	if r := src.basis; r.Stillborn && !src.running() && (r.Prior != nil || !o.Again && o.Target != src.name) {
		src.basis = r.Prior
	}
	if r := src.basis; r != nil && !src.running() && o.Fresh && o.Flags.Provider != "" && o.Flags.Provider != r.Settings.Provider && !o.Again {
		return nil // nothing of the old provider's applies
	}
	if src.running() && !o.Again {
		return nil
	}
	return l.recallCell(o, src, src.basis)
}

// recallCell rereads the cell that a name was launched from, with the flags that were given over it.
func (l *Launcher) recallCell(o Order, src *sources, r *record.Record) (err error) {
	if r == nil || r.Cell.Path == "" || src.cell != nil && (!o.Again || src.cell.Path != r.Cell.Path) {
		return nil
	}
	if src.flags, src.found = src.flags.Or(r.Flags), r.Cell.Found; src.cell != nil {
		return nil
	}
	if src.cell, err = cell.Load(r.Cell.Path, l.Paths.Home); err != nil {
		return fmt.Errorf("%w\n%s was launched from that cell; mend it, or once %[2]s has stopped, launch it from another with `spawn --name %[2]s --cell FILE`", err, r.Name)
	}
	return nil
}

// nextInstance returns the first NAME-N from n on that has no record, with NAME's settings and nothing else of it.
func (l *Launcher) nextInstance(o Order, src sources, n int) (sources, error) {
	if base, err := l.Store.Load(src.name); err == nil {
		if err := l.recallCell(o, &src, base); err != nil {
			return src, err
		}
		src.basis, src.worktree = &record.Record{Settings: base.Settings}, base.Worktree != nil
	} else if !fault.Is(err, fault.NoSuchAgent) {
		return src, err
	}
	for l.taken(fmt.Sprintf("%s-%d", src.name, n)) {
		n++
	}
	src.name, src.instance = fmt.Sprintf("%s-%d", src.name, n), n
	if err := cell.CheckName(src.name); err != nil {
		return src, fault.New(fault.Usage, "%v", err)
	}
	return src, nil
}

// samePath reports whether two paths name one folder or file.
func samePath(a, b string) bool {
	if a == b {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
