package launch

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// chooseConversation resumes the name's own conversation, or starts one. It never takes "the latest".
func (l *Launcher) chooseConversation(o Order, j *job) error {
	c, spec := &j.record.Conversation, j.provider.Spec
	if j.cell != nil {
		if c.Pinned = j.cell.SessionID; !j.record.Settings.NoStarter {
			j.request.Starter = j.cell.Starter
		}
	}
	j.record.Run.Starter = digest(j.request.Starter)
	c.Starter = j.record.Run.Starter

	var last record.Conversation
	if previous := j.previous(); previous != nil {
		last = previous.Conversation
	}
	pinned := false
	switch {
	case o.Fresh || j.instance > 0:
	case c.Pinned != "" && c.Pinned != last.Pinned && c.Pinned != last.ID:
		// Once acted on, a session_id gives way to the record, which follows /clear.
		c.ID, pinned = c.Pinned, true
		if err := l.checkUnclaimed(j); err != nil {
			return err
		}
	case last.ID != "":
		c.ID, c.Used, c.Transcript, c.Home, c.HomeVar = last.ID, last.Used, last.Transcript, last.Home, last.HomeVar
	case last.Used:
		j.note("%s did not show which conversation %s was in, so this is a new one", spec.Name, j.name)
	}
	l.chooseHome(j)
	if c.ID == "" {
		if len(spec.Args.New) > 0 && (j.name != "" || o.PrintID != nil) {
			c.ID, j.unnamedConversation = uuid.NewString(), true
		}
		return nil
	}

	exists, err := j.locate(pinned)
	switch {
	case err != nil:
		return err
	case exists:
		j.request.Resume, j.record.Run.Offset = true, agent.Size(c.Transcript)
		if !pinned {
			c.Starter = last.Starter
		}
		j.request.StarterChanged = c.Starter != j.record.Run.Starter
		if j.request.StarterChanged && len(spec.Args.StarterChanged) == 0 {
			j.note("the starter prompt has changed, and %s keeps the one that a conversation began with; --fresh starts anew with it", spec.Name)
		}
	case c.Used, pinned && len(spec.Args.New) == 0:
		return fault.New(fault.Usage, "%s's conversation %s is not in %s; bring it back, or start a new one with --fresh", j.name, c.ID, c.Home)
	case len(spec.Args.New) == 0:
		c.ID = "" // it never had a message, and only the CLI can name the next
	}
	return nil
}

// chooseHome sends a resumed agent to the provider's folder that holds its conversation, whatever this shell says.
func (l *Launcher) chooseHome(j *job) {
	c, store := &j.record.Conversation, j.provider.Spec.Store
	if store.Home == "" {
		return
	}
	variable := j.env.get(store.Env)
	standard := filepath.Join(cmp.Or(j.env.get("HOME"), l.Paths.Home), store.Home)
	home := cmp.Or(variable, standard)
	if !filepath.IsAbs(home) {
		home = filepath.Join(j.record.Dir, home)
	}
	declared := j.cell != nil && j.cell.Env[store.Env] != ""
	if c.Home == "" || declared || store.Env == "" || c.Home == home && c.HomeVar == variable {
		if c.Home != home {
			c.Transcript = ""
		}
		c.Home, c.HomeVar = home, variable
		return
	}
	// A CLI can act differently when its variable is set, even to the default.
	if c.HomeVar == "" && c.Home == standard {
		j.env.remove(store.Env)
	} else {
		j.env.put(store.Env, c.Home)
	}
	if c.Home != home {
		j.note("%s uses %s, where its conversation is", j.name, c.Home)
	}
}

// locate tries the path on record first, so that its time does not grow with the provider's store.
func (j *job) locate(pinned bool) (exists bool, err error) {
	c := &j.record.Conversation
	if agent.Size(c.Transcript) > 0 {
		return true, nil
	}
	c.Transcript, err = j.provider.Locate(membrane.Conversation{ID: c.ID, Home: c.Home, Dir: j.record.Dir, Expected: c.Used || pinned})
	if errors.Is(err, errors.ErrUnsupported) {
		return true, nil // with no way to look, trust the CLI to refuse an id that it does not know
	}
	return c.Transcript != "", err
}

// checkUnclaimed keeps two names out of one conversation.
func (l *Launcher) checkUnclaimed(j *job) error {
	records, _, err := l.Store.All()
	for _, r := range records {
		if r.Name != j.name && r.Conversation.ID == j.record.Conversation.ID && !r.Stillborn {
			return fault.New(fault.Usage, "the cell's session_id is %s's conversation; use --fresh for one of %s's own, or `spawn rm %[1]s` first", r.Name, j.name)
		}
	}
	return err
}

// nameConversation lets the membrane name a new conversation, which may mean running its CLI.
// Until now the plan had a placeholder.
func (l *Launcher) nameConversation(o Order, j *job) error {
	c := &j.record.Conversation
	if !j.unnamedConversation {
		return nil
	}
	id, err := j.provider.NewConversation(membrane.Workspace{Binary: j.plan.Binary, Dir: j.plan.Dir, Env: j.plan.Env})
	if err == nil {
		err = cell.CheckID(id)
	}
	if err != nil {
		return fmt.Errorf("cannot start a conversation: %w", err)
	}
	c.ID = id
	return l.makePlan(o, j)
}
