package launch

import (
	"context"
	"errors"
	"os/exec"
	"slices"

	"github.com/spawn/spawn/internal/child"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/transcript"
)

// cli returns the provider's CLI as the agent will run, with no arguments of spawn's.
func (p Planner) cli(c Choice, env environment) (child.Command, error) {
	binary, err := c.Provider.Binary(c.Provider.Spec.Binary, env.list, p.Paths.Home, c.Place.Project)
	if err != nil {
		return child.Command{}, err
	}
	binary, args, err := pastShim(binary, nil, env.list.Get("PATH"))
	if err != nil {
		return child.Command{}, fault.Invalid(err)
	}
	dir := c.Place.Dir
	if isGone(dir) { // a worktree that is yet to be made
		dir = c.Place.Project
	}
	return child.Command{Path: binary, Args: args, Env: env.list, Dir: dir}, nil
}

// withLookup asks the CLI itself about a conversation that is to be resumed, where its files do not tell all.
func (p Planner) withLookup(ctx context.Context, c Choice, opened conversation, env environment) (conversation, error) {
	spec := c.Provider.Spec
	if len(spec.Args.Find) == 0 && !spec.Transcript.Whole() {
		return opened, nil
	}
	cli, err := p.cli(c, env)
	if err != nil {
		return conversation{}, err
	}
	if len(spec.Transcript.Command) > 0 {
		opened.Printer = slices.Concat([]string{cli.Path}, cli.Args)
	}
	if opened.opening != resumed {
		return opened, nil
	}
	if len(spec.Args.Find) > 0 {
		find := cli
		find.Discard = true
		_, err = transcript.Ask(ctx, find, spec.Args.Find, opened.ID)
	}
	stillWritten := c.Running && c.Last.End == nil // a restart plans again once it has stopped the agent
	if err == nil && spec.Transcript.Whole() && !stillWritten {
		var doc transcript.Document
		doc, err = transcript.Documents{Rules: spec.Transcript, CLI: cli}.Open(ctx, opened.ID, opened.Transcript)
		opened.records = doc.Records
	}
	_, denied := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return opened, nil
	case ctx.Err() != nil:
		return conversation{}, err
	case denied && !opened.Used && opened.ID != opened.Pinned:
		return c.startAgain(wanted{Conversation: opened.Conversation}), nil
	}
	return conversation{}, fault.New(fault.Usage, "%s's conversation %s cannot be resumed: %v; bring it back, or start a new one with --fresh", c.Name, opened.ID, err)
}
