// Package launch turns what a caller asked for into one plan, and executes it. Each step returns a value for the next:
//
//	Request ─Resolve, Recall→ Sources ─Choose→ Choice ─Plan→ Plan ─Route→ Route ─Prepare, Execute→ Started
//
// Only the last two change anything. Whether a plan may run is for the caller to decide before them.
package launch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// Planner makes one caller's launches.
type Planner struct {
	Caller    caller.Caller
	Paths     paths.Paths
	Store     record.Store
	Providers *provider.Registry

	// Agents are the CLIs that the caller may be running under, whose markers are not to be passed on.
	Agents []membrane.Spec
	// MustAsk makes an agent ask if nothing has set its mode.
	MustAsk bool
	By      fate.By // the caller, as the journal names it
}

// Kind says what a launch builds on.
type Kind int

// The kinds.
const (
	Plain   Kind = iota // what it is given, and else what the name last had
	Again               // a restart or restore: the name runs as it last did, but for Flags
	Service             // as Again, but a cell of that name comes before the record
)

// Detach says when an agent gets a session of its own, with nobody attached.
type Detach int

// The choices.
const (
	DetachNever   Detach = iota // the membrane's route decides
	DetachIfNamed               // the caller wants a result back; an unnamed agent still runs in place
	DetachAlways
)

// Request is what a caller asked for.
type Request struct {
	Kind     Kind
	Target   string // CELL: a path, a name under cells/, or a name launched before
	CellFile string
	Name     string
	Flags    cell.Settings
	Prompt   string
	Detach   Detach

	Fresh       bool
	NewInstance bool
	Worktree    bool
	NeedsID     bool // the conversation gets an id even if the agent has no name

	// Unit is the systemd unit that the caller is the main process of.
	Unit string
	// Commands are the words that a mistyped Target may have been meant for.
	Commands []string
}

// Repeats reports that the name is to run as it did before.
func (r Request) Repeats() bool { return r.Kind != Plain }

func asUsage(err error) error {
	if errors.Is(err, membrane.ErrSetting) {
		return fault.New(fault.Usage, "%v; remove that setting", err)
	}
	return err
}

// digest stands for a text that is not to be kept.
func digest(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:32]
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
