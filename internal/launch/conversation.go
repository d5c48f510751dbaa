package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
)

// opening is how a launch comes by its conversation.
type opening int

const (
	unnamed     opening = iota // the CLI starts one, and picks its id
	placeholder                // a new one, which Prepare has the membrane name
	named                      // a new one, under this id
	resumed
)

// conversation is the one that a launch opens.
type conversation struct {
	record.Conversation
	opening opening
	notes   []string
}

// wanted is the conversation that a launch should be in, before anybody has looked for it.
type wanted struct {
	record.Conversation
	adopted bool // it is the cell's session_id, which has not been acted on before
	unknown bool // the last run had a conversation, and never showed which
}

// starter returns the standing instructions, or "".
func (c Choice) starter() string {
	if c.Cell == nil || c.Settings.NoStarter {
		return ""
	}
	return c.Cell.Starter
}

// wanted is the name's own conversation, or none. It is never "the latest".
func (c Choice) wanted() wanted {
	var pinned string
	if c.Cell != nil {
		pinned = c.Cell.SessionID
	}
	var last record.Conversation
	if previous := c.previous(); previous != nil {
		last = previous.Conversation
	}
	fresh := record.Conversation{Pinned: pinned, Starter: digest(c.starter())}
	switch {
	case c.Request.Fresh || c.Instance > 0:
		return wanted{Conversation: fresh}
	case pinned != "" && pinned != last.Pinned && pinned != last.ID:
		// Once acted on, a session_id gives way to the record, which follows /clear.
		fresh.ID = pinned
		return wanted{Conversation: fresh, adopted: true}
	case last.ID != "":
		last.Pinned = pinned
		return wanted{Conversation: last}
	}
	return wanted{Conversation: fresh, unknown: last.Used}
}

// home is the provider's own folder for one launch.
type home struct {
	dir      string
	variable string // the value that moved it there, or ""
	env      environment
	notes    []string
}

// chooseHome sends a resumed agent to the provider's folder that holds its conversation, whatever this shell says.
func (p Planner) chooseHome(c Choice, want wanted, env environment) home {
	store := c.Provider.Spec.Store
	if store.Home == "" {
		return home{dir: want.Home, variable: want.HomeVar, env: env}
	}
	standard := filepath.Join(cmp.Or(env.list.Get("HOME"), p.Paths.Home), store.Home)
	callers := home{variable: env.list.Get(store.Env), env: env}
	if callers.dir = cmp.Or(callers.variable, standard); !filepath.IsAbs(callers.dir) {
		callers.dir = filepath.Join(c.Place.Dir, callers.dir)
	}
	declared, unchanged := c.cellEnv()[store.Env] != "", want.Home == callers.dir && want.HomeVar == callers.variable
	if want.Home == "" || store.Env == "" || declared || unchanged {
		return callers
	}
	recorded := home{dir: want.Home, variable: want.HomeVar, env: env.with(store.Env + "=" + want.Home)}
	// A CLI can act differently when its variable is set, even to the default.
	if want.HomeVar == "" && want.Home == standard {
		recorded.env = env.without(store.Env)
	}
	if recorded.dir != callers.dir {
		recorded.notes = []string{fmt.Sprintf("%s uses %s, where its conversation is", c.Name, recorded.dir)}
	}
	return recorded
}

// openConversation resumes the one that is wanted, or starts one, or refuses.
func (p Planner) openConversation(ctx context.Context, c Choice, want wanted, in home) (conversation, error) {
	if want.Home != in.dir {
		want.Transcript = ""
	}
	want.Home, want.HomeVar = in.dir, in.variable
	if want.ID == "" {
		return c.newConversation(want), nil
	}
	if want.adopted {
		if err := p.checkUnclaimed(c.Name, want.ID); err != nil {
			return conversation{}, err
		}
	}
	path, exists, err := c.locate(ctx, want)
	want.Transcript = path
	takesID := len(c.Provider.Spec.Args.New) > 0
	switch {
	case err != nil:
		return conversation{}, err
	case exists:
		return c.resume(want), nil
	case want.Used, want.adopted && !takesID:
		return conversation{}, fault.New(fault.Usage, "%s's conversation %s is not in %s; bring it back, or start a new one with --fresh", c.Name, want.ID, want.Home)
	}
	// It never had a message, so it starts again.
	want.Starter = digest(c.starter())
	if takesID {
		return conversation{Conversation: want.Conversation, opening: named}, nil
	}
	want.ID = ""
	return conversation{Conversation: want.Conversation, opening: unnamed}, nil
}

func (c Choice) newConversation(want wanted) conversation {
	opened := conversation{Conversation: want.Conversation, opening: unnamed}
	if len(c.Provider.Spec.Args.New) > 0 && (c.Name != "" || c.Request.NeedsID) {
		opened.ID, opened.opening = uuid.NewString(), placeholder
	}
	if want.unknown {
		opened.notes = []string{fmt.Sprintf("%s did not show which conversation %s was in, so this is a new one", c.Settings.Provider, c.Name)}
	}
	return opened
}

func (c Choice) resume(want wanted) conversation {
	opened := conversation{Conversation: want.Conversation, opening: resumed}
	if want.Starter != digest(c.starter()) && len(c.Provider.Spec.Args.StarterChanged) == 0 {
		opened.notes = []string{fmt.Sprintf(
			"the starter prompt has changed, and %s keeps the one that a conversation began with; --fresh starts anew with it", c.Settings.Provider)}
	}
	return opened
}

// locate tries the path on record first, so that its time does not grow with the provider's store.
func (c Choice) locate(ctx context.Context, want wanted) (path string, exists bool, err error) {
	if transcript.Size(want.Transcript) > 0 {
		return want.Transcript, true, nil
	}
	path, err = c.Provider.Membrane(ctx).Locate(membrane.Conversation{ID: want.ID, Home: want.Home, Dir: c.Place.Dir, Expected: want.Used || want.adopted})
	if errors.Is(err, errors.ErrUnsupported) {
		return "", true, nil // with no way to look, trust the CLI to refuse an id that it does not know
	}
	return path, path != "", err
}

// checkUnclaimed keeps two names out of one conversation.
func (p Planner) checkUnclaimed(name, id string) error {
	records, _, err := p.Store.All()
	for _, r := range records {
		if r.Name != name && r.Conversation.ID == id && !r.FailedAtStart {
			return fault.New(fault.Usage, "the cell's session_id is %s's conversation; use --fresh for one of %s's own, or `spawn rm %[1]s` first", r.Name, name)
		}
	}
	return err
}
