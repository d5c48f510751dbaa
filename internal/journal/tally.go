package journal

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spawn/spawn/internal/fate"
)

// Account is what one agent has used.
type Account struct {
	Name     string      `json:"name"`
	Provider string      `json:"provider"`
	Host     string      `json:"host"`
	Turns    int         `json:"turns"` // that have ended
	Usage    *fate.Usage `json:"usage"` // nil if the provider gives none
}

// Tally sums usage by agent. A name that has had two providers has an account with each.
type Tally struct {
	accounts map[owner]Account
	running  map[owner]fate.Turn
}

type owner struct{ name, provider string }

// NewTally returns an empty one.
func NewTally() *Tally {
	return &Tally{accounts: map[owner]Account{}, running: map[owner]fate.Turn{}}
}

// Open gives an agent an account, though it may have no events. Its latest turn, which may be nil,
// counts so far if it is running, unless Add then brings its end.
func (t *Tally) Open(name, provider string, latest *fate.Turn) {
	who := owner{name, provider}
	t.charge(who, 0, nil)
	if latest != nil && latest.Usage != nil {
		t.charge(who, 0, &fate.Usage{}) // its provider gives usage, so a period with none is zero
	}
	if latest != nil && latest.Outcome == fate.Running {
		t.running[who] = *latest
	}
}

// Add counts an event, if it is a turn's end or usage outside any turn.
func (t *Tally) Add(e Event) {
	who := owner{e.Name, e.Provider}
	if e.Kind == Spent {
		t.charge(who, 0, e.Usage)
		return
	}
	if e.Turn == nil || !e.Turn.Outcome.Final() || e.Kind != Kind(e.Turn.Outcome) {
		return
	}
	// An agent that was removed may have had a turn of that number too.
	if running, ok := t.running[who]; ok && running.ID == e.Turn.ID && (running.Started == nil || !e.Time.Before(*running.Started)) {
		delete(t.running, who)
	}
	turns := 1
	if e.Command || e.Turn.Outcome == fate.Dropped {
		turns = 0
	}
	t.charge(who, turns, e.Turn.Usage)
}

func (t *Tally) charge(who owner, turns int, usage *fate.Usage) {
	before := t.accounts[who]
	t.accounts[who] = Account{Name: who.name, Provider: who.provider, Turns: before.Turns + turns, Usage: before.Usage.Plus(usage)}
}

// Accounts returns the sums, by name.
func (t *Tally) Accounts() []Account {
	accounts := slices.Collect(maps.Values(t.accounts))
	for i, account := range accounts {
		accounts[i].Usage = account.Usage.Plus(t.running[owner{account.Name, account.Provider}].Usage)
	}
	slices.SortFunc(accounts, func(a, b Account) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Provider, b.Provider))
	})
	return accounts
}
