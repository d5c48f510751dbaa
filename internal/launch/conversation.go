package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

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
	records int64 // how many its transcript has, if that is read whole
}

// wanted is the conversation that a launch should be in, before anybody has looked for it.
type wanted struct {
	record.Conversation
	adopted bool // it is the cell's session_id, which has not been acted on before
	unknown bool // the last run had a conversation, and never showed which
	notes   []string
}

// starter returns the standing instructions, or "".
func (c Choice) starter() string {
	if c.Cell == nil || c.Settings.NoStarter {
		return ""
	}
	return c.Cell.Starter
}

// wanted is the name's own conversation, or none. It is never "the latest".
func (p Planner) wanted(ctx context.Context, c Choice) (wanted, error) {
	var pinned string
	if c.Cell != nil {
		pinned = c.Cell.SessionID
	}
	fresh := record.Conversation{Pinned: pinned, Starter: digest(c.starter())}
	last := cmp.Or(c.previous(), &record.Record{})
	// Once acted on, a session_id gives way to the record, which follows /clear.
	newlyPinned := pinned != "" && pinned != last.Conversation.Pinned
	want := wanted{Conversation: last.Conversation}
	switch {
	case c.Request.Fresh || c.Instance > 0:
		return wanted{Conversation: fresh}, nil
	case newlyPinned && pinned != want.ID:
		fresh.ID = pinned
		return wanted{Conversation: fresh, adopted: true}, nil
	case !newlyPinned:
		var err error
		if want, err = p.catchUp(ctx, c, *last); err != nil {
			return wanted{}, err
		}
	}
	if want.ID == "" {
		return wanted{Conversation: fresh, unknown: want.Used}, nil
	}
	want.Pinned, want.Earlier = pinned, nil
	return want, nil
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
	callers.dir = standard
	if callers.variable != "" {
		callers.dir = filepath.Join(callers.variable, store.Under)
	}
	if !filepath.IsAbs(callers.dir) {
		callers.dir = filepath.Join(c.Place.Dir, callers.dir)
	}
	declared, unchanged := c.cellEnv()[store.Env] != "", want.Home == callers.dir && want.HomeVar == callers.variable
	if want.Home == "" || store.Env == "" || declared || unchanged {
		return callers
	}
	recorded := home{dir: want.Home, variable: want.HomeVar, env: env.with(store.Env + "=" + parentOf(want.Home, store.Under))}
	// A CLI can act differently when its variable is set, even to the default.
	if want.HomeVar == "" && want.Home == standard {
		recorded.env = env.without(store.Env)
	}
	if recorded.dir != callers.dir {
		recorded.notes = []string{fmt.Sprintf("%s uses %s, where its conversation is", c.Name, recorded.dir)}
	}
	return recorded
}

// parentOf returns the folder that has dir at that path under it.
func parentOf(dir, under string) string {
	return filepath.Clean(strings.TrimSuffix(dir, filepath.FromSlash(under)))
}

// openConversation resumes the one that is wanted, or starts one, or refuses.
func (p Planner) openConversation(ctx context.Context, c Choice, want wanted, in home) (conversation, error) {
	if want.Home != in.dir {
		want.Transcript = ""
	}
	want.Home, want.HomeVar = in.dir, in.variable
	if want.unknown && !c.Provider.Spec.Stateless {
		return conversation{}, fault.New(fault.Usage, "%s never showed which conversation %s was in, so it cannot be resumed; `spawn restart %[2]s --fresh` starts a new one", c.Settings.Provider, c.Name)
	}
	if want.ID == "" {
		return c.newConversation(want), nil
	}
	if err := p.checkFree(ctx, c, want); err != nil {
		return conversation{}, err
	}
	path, exists, err := c.locate(ctx, want, p.Store.FilesDir(c.Name))
	if err != nil {
		return conversation{}, err
	}
	want.Transcript = path
	discarded, err := c.discarded(want, exists)
	switch {
	case err != nil:
		return conversation{}, err
	case want.adopted && (!exists || discarded):
		return conversation{}, fault.New(fault.Usage, "%s: session_id: %s has no conversation %s to resume in %s; correct the id, or remove it to start a new one",
			c.Cell.At("session_id"), c.Settings.Provider, want.ID, want.Home)
	case discarded:
		return c.replace(want), nil
	case exists:
		return c.resume(want), nil
	case want.Used:
		return conversation{}, fault.New(fault.Usage, "%s's conversation %s is not in %s; bring it back, or start a new one with --fresh", c.Name, want.ID, want.Home)
	}
	return c.startAgain(want), nil
}

// startAgain is for a conversation that never had a message.
func (c Choice) startAgain(want wanted) conversation {
	want.Starter, want.Transcript = digest(c.starter()), ""
	if len(c.Provider.Spec.Args.New) > 0 {
		return conversation{Conversation: want.Conversation, opening: named}
	}
	want.ID = ""
	return conversation{Conversation: want.Conversation, opening: unnamed}
}

// reviewConversation looks in the provider's folder on record, since the launch will not have this caller's variables.
func (p Planner) reviewConversation(ctx context.Context, c Choice) error {
	previous := c.previous()
	if previous == nil || previous.Conversation.Home == "" {
		return nil
	}
	want, err := p.wanted(ctx, c)
	if err != nil {
		return err
	}
	_, err = p.openConversation(ctx, c, want, home{dir: previous.Conversation.Home})
	return err
}

func (c Choice) newConversation(want wanted) conversation {
	opened := conversation{Conversation: want.Conversation, opening: unnamed}
	if len(c.Provider.Spec.Args.New) > 0 && (c.Name != "" || c.Request.NeedsID) {
		opened.ID, opened.opening = uuid.NewString(), placeholder
	}
	return opened
}

// discarded reports that the CLI keeps no message of the conversation, and so will not resume it.
func (c Choice) discarded(want wanted, exists bool) (bool, error) {
	store := c.Provider.Spec.Store
	switch {
	case store.Message == "":
		return false, nil
	case !exists:
		// A restart found it before it stopped the agent, so the CLI deleted it on its way out.
		return want.Used && c.Running && c.Last.End != nil, nil
	}
	messages, err := transcript.Survey(want.Transcript, store)
	// Having had a message and showing no trace of one, it is in a format that the patterns do not know.
	return !messages.Standing && (messages.Rewound || !want.Used && !want.adopted), err
}

// replace starts a conversation under a new id, since the CLI may hold the old one to be taken.
func (c Choice) replace(old wanted) conversation {
	opened := c.newConversation(wanted{Conversation: record.Conversation{Starter: digest(c.starter()), Home: old.Home, HomeVar: old.HomeVar, Pinned: old.Pinned}})
	opened.notes = []string{fmt.Sprintf("%s kept no message of %s's conversation, so this is a new one", c.Settings.Provider, c.Name)}
	return opened
}

func (c Choice) resume(want wanted) conversation {
	opened := conversation{Conversation: want.Conversation, opening: resumed}
	if want.Starter != digest(c.starter()) && len(c.Provider.Spec.Args.StarterChanged) == 0 && !c.Provider.Spec.StarterInFiles() {
		opened.notes = []string{fmt.Sprintf(
			"the starter prompt has changed, and %s keeps the one that a conversation began with; --fresh starts anew with it", c.Settings.Provider)}
	}
	return opened
}

// locate tries the path on record first, so that its time does not grow with the provider's store.
func (c Choice) locate(ctx context.Context, want wanted, filesDir string) (path string, exists bool, err error) {
	if transcript.Size(want.Transcript) > 0 {
		return want.Transcript, true, nil
	}
	path, err = c.Provider.Membrane(ctx).Locate(membrane.Conversation{ID: want.ID, Home: want.Home, Dir: c.Place.Dir, FilesDir: filesDir, Expected: want.Used || want.adopted})
	// A transcript among the launch's files is a copy, which a conversation that began elsewhere does not have yet.
	uncopied := err == nil && path == "" && (want.adopted || want.ID == want.Pinned) && strings.HasPrefix(c.Provider.Spec.Store.Transcript, "{files}/")
	if uncopied || errors.Is(err, errors.ErrUnsupported) {
		return "", true, nil // with no way to look, trust the CLI to refuse an id that it does not know
	}
	return path, path != "", err
}
