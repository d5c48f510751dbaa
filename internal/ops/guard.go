package ops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/spawn/spawn/internal/approval"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// The guard decides who may launch an agent that never asks. It is against
// accidents and over-eager agents, and is no sandbox against the same user.

// credentials are all that the guard knows of a caller.
type credentials struct {
	identity
	notPerson string             // why it is not one; empty if it is
	approval  *approval.Approval // of the launch's cell, as that was then; nil if there is none
}

// denial is why a launch is refused.
type denial struct {
	why        string
	approvable bool // approving the cell would allow it
}

// permit returns why a launch is allowed, or a [fault.NeedsApproval]. command is what a person would run instead.
func (o *Ops) permit(ctx context.Context, c caller.Caller, who identity, choice launch.Choice, command []string) (record.Grant, error) {
	known := credentials{identity: who}
	if choice.Cell != nil {
		known.approval = approval.Find(o.store, choice.Cell.Path)
	}
	if len(choice.Loosenings) > 0 { // nothing else turns on it, and it may cost a call to tmux
		known.notPerson = whyNotPerson(ctx, c, who)
	}
	grant, denied := judge(choice, known)
	if denied == nil {
		return grant, nil
	}
	if denied.approvable {
		command = []string{"approve", choice.Cell.Path}
	}
	err := refuse(c, denied.why, command...)
	err.Mode = string(choice.Settings.Mode)
	if len(choice.Loosenings) > 0 {
		err.Mode = string(membrane.NoAsk)
	}
	if choice.Cell != nil {
		err.Cell = choice.Cell.Path
	}
	if resumes(choice) {
		err.Message += fmt.Sprintf("\nThe other way on is `spawn restart %s --mode ask`, with no arguments that skip questions.", choice.Name)
	}
	return record.Grant{}, err
}

// judge is the guard's rule. An approved cell gets an empty grant: its approval is looked up each time, so that revoking it works.
func judge(choice launch.Choice, who credentials) (record.Grant, *denial) {
	approved := who.approval != nil && who.approval.Digest == choice.Cell.Digest
	var edited string
	if who.approval != nil && !approved {
		edited = "; the cell or its starter prompt has changed since it was approved"
	}
	if mayBeForeign(choice) && !approved {
		why := choice.Cell.Path + " sets env, args or a mode that never asks, and may have come with a cloned repository"
		return record.Grant{}, &denial{why: why + edited, approvable: true}
	}
	additions, digest := flagsOverCell(choice), settingsDigest(choice)
	switch {
	case len(choice.Loosenings) == 0:
		return record.Grant{}, nil
	case approved && len(additions) == 0 && who.approval.Provider == choice.Settings.Provider && who.approval.Mode == choice.Settings.Mode:
		return record.Grant{}, nil
	case resumes(choice) && choice.Basis.Grant.Digest == digest:
		return choice.Basis.Grant, nil
	case who.notPerson == "":
		return record.Grant{By: "person", Digest: digest}, nil
	case !choice.Running && who.canHandOn(choice):
		return record.Grant{By: "parent", Digest: digest}, nil
	}
	why := fmt.Sprintf("%s would act without asking (%s), and this caller is not a person: %s",
		cmp.Or(choice.Name, "the agent"), strings.Join(slices.Compact(settingsOf(choice.Loosenings)), ", "), who.notPerson)
	if len(additions) > 0 {
		why += "; an approval covers a cell only as it is, without " + strings.Join(additions, ", ")
	}
	return record.Grant{}, &denial{why: why + edited, approvable: choice.Cell != nil && len(additions) == 0}
}

// mayBeForeign reports a cell that nobody named, and that would run or allow something. Even a person must approve it.
func mayBeForeign(choice launch.Choice) bool {
	if choice.CellOrigin != launch.CellInFolder {
		return false
	}
	loosens := len(choice.Loosenings) > 0 && (choice.Cell.Mode == membrane.NoAsk || choice.Cell.Sandbox != "")
	return choice.Cell.SetsEnv || len(choice.Cell.Args) > 0 || loosens
}

// resumes reports a restart or a restore, which may keep what the last run was allowed.
func resumes(choice launch.Choice) bool { return choice.Request.Repeats() && choice.Basis != nil }

// flagsOverCell names the flags by which a launch differs from its cell.
func flagsOverCell(choice launch.Choice) []string {
	if choice.Cell == nil {
		return nil
	}
	return choice.Flags.Changes(choice.Cell.Or(choice.Config.Settings))
}

// canHandOn reports whether the calling agent is of this provider, and has all that it would hand on.
func (i identity) canHandOn(choice launch.Choice) bool {
	lacks := func(wanted engine.Loosening) bool {
		return !slices.ContainsFunc(i.holds, func(held engine.Loosening) bool { return held.Covers(wanted) })
	}
	return i.provider == choice.Settings.Provider && !slices.ContainsFunc(choice.Loosenings, lacks)
}

// settingsDigest is stored in grants, so what goes into it is part of the record's format.
func settingsDigest(choice launch.Choice) string {
	s, cellDigest := choice.Settings, ""
	if choice.Cell != nil {
		cellDigest = choice.Cell.Digest
	}
	words := []string{s.Provider, s.Dir, s.Model, string(s.Mode), s.Sandbox, string(s.Auth), fmt.Sprint(s.NoStarter), cellDigest}
	if s.Effort != "" {
		words = append([]string{"effort=" + s.Effort}, words...)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(append(words, s.Args...), "\x00"))))
}

func settingsOf(loosenings []engine.Loosening) []string {
	var settings []string
	for _, loosening := range loosenings {
		settings = append(settings, loosening.Setting)
	}
	return settings
}

// requirePerson returns nil if the caller is one. what is the deed that needs one, and command would do it.
func (o *Ops) requirePerson(ctx context.Context, c caller.Caller, what string, about fault.Refusal, command ...string) error {
	why := whyNotPerson(ctx, c, o.identify(ctx, c))
	if why == "" {
		return nil
	}
	err := refuse(c, "only a person may "+what+", and this caller is not one: "+why, command...)
	err.Mode, err.Cell = about.Mode, about.Cell
	return err
}

// refuse returns the error that names this host, and the command that a person would run for it.
func refuse(c caller.Caller, why string, command ...string) *fault.Error {
	host, _ := os.Hostname()
	if c.Origin.Host != "" {
		host, command = c.Origin.Host, slices.Concat([]string{"--host", c.Origin.Host}, command)
	}
	err := fault.New(fault.NeedsApproval, "%s.\nTo allow it on %s, a person runs this in a terminal:\n  spawn %s", why, host, shellescape.QuoteCommand(command))
	err.Refusal = &fault.Refusal{Host: host}
	return err
}
