package approval

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// Launch is what is to be allowed.
type Launch struct {
	Name       string
	Settings   cell.Settings
	Loosenings []membrane.Loosening
	Cell       *cell.Cell // nil if there is none
	Found      bool       // spawn found the cell by itself
	Additions  []string   // the flags that change the cell

	Again   bool         // a restart or restore, which may keep Earlier
	Earlier record.Grant // what the last run was allowed
	Running bool         // it is running now
	Command []string     // spawn's arguments, for a person to repeat
}

// Check returns why a launch is allowed, or a [fault.NeedsApproval].
func (c *Caller) Check(l Launch) (record.Grant, error) {
	guarded := l.Found && (l.Cell.SetsEnv || len(l.Cell.Args) > 0 || len(l.Loosenings) > 0 && (l.Cell.Mode == membrane.NoAsk || l.Cell.Sandbox != ""))
	if !guarded && len(l.Loosenings) == 0 {
		return record.Grant{}, nil
	}
	var approval Approval
	var approved, edited bool
	if l.Cell != nil {
		approval, approved = granted(c.Supervisor.Store, l.Cell.Path)
		edited = approved && approval.Digest != l.Cell.Digest
		approved = approved && !edited
	}
	if guarded && !approved {
		return record.Grant{}, c.refusal(l, edited, fmt.Sprintf("%s sets env, args or a mode that never asks, and may have come with a cloned repository", l.Cell.Path), true)
	}
	asApproved := approved && len(l.Additions) == 0 && approval.Provider == l.Settings.Provider && approval.Mode == l.Settings.Mode
	if len(l.Loosenings) == 0 || asApproved {
		return record.Grant{}, nil // the approval is looked up each time, so that revoking it works
	}
	grant := record.Grant{By: "person", Digest: l.digest()}
	if l.Again && l.Earlier.Digest == grant.Digest {
		return l.Earlier, nil
	}
	notPerson := c.NotPerson()
	if notPerson == "" {
		return grant, nil
	}
	if grant.By = "parent"; !l.Running && c.covers(l) {
		return grant, nil
	}
	var settings []string
	for _, loosening := range l.Loosenings {
		settings = append(settings, loosening.Setting)
	}
	why := fmt.Sprintf("%s would act without asking (%s), and this caller is not a person: %s",
		cmp.Or(l.Name, "the agent"), strings.Join(slices.Compact(settings), ", "), notPerson)
	if l.Cell != nil && len(l.Additions) > 0 {
		why += "; an approval covers a cell only as it is, without " + strings.Join(l.Additions, ", ")
	}
	return record.Grant{}, c.refusal(l, edited, why, l.Cell != nil && len(l.Additions) == 0)
}

// covers reports whether the calling agent is of this provider, and has all that it would hand on.
func (c *Caller) covers(l Launch) bool {
	provider, held := c.Holds()
	return provider == l.Settings.Provider && !slices.ContainsFunc(l.Loosenings, func(wanted membrane.Loosening) bool {
		return !slices.ContainsFunc(held, func(has membrane.Loosening) bool { return has.Covers(wanted) })
	})
}

func (l Launch) digest() string {
	s, cellDigest := l.Settings, ""
	if l.Cell != nil {
		cellDigest = l.Cell.Digest
	}
	words := []string{s.Provider, s.Dir, s.Model, string(s.Mode), s.Sandbox, string(s.Auth), fmt.Sprint(s.NoStarter), cellDigest}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(append(words, s.Args...), "\x00"))))
}

func (c *Caller) refusal(l Launch, edited bool, why string, byCell bool) error {
	command, path, mode := l.Command, "", l.Settings.Mode
	if l.Cell != nil {
		path = l.Cell.Path
	}
	if byCell {
		command = []string{"approve", path}
	}
	if edited {
		why += "; the cell or its starter prompt has changed since it was approved"
	}
	if len(l.Loosenings) > 0 {
		mode = membrane.NoAsk
	}
	err := c.Refuse(why, command...)
	err.Mode, err.Cell = string(mode), path
	if l.Again {
		err.Message += fmt.Sprintf("\nThe other way on is `spawn restart %s --mode ask`, with no arguments that skip questions.", l.Name)
	}
	return err
}

// Refuse returns the error that names this host, and the command that a person would run on it.
func (c *Caller) Refuse(why string, command ...string) *fault.Error {
	host, _ := os.Hostname()
	if c.Host != "" {
		host, command = c.Host, slices.Concat([]string{"--host", c.Host}, command)
	}
	err := fault.New(fault.NeedsApproval, "%s.\nTo allow it on %s, a person runs this in a terminal:\n  spawn %s", why, host, shellescape.QuoteCommand(command))
	err.Refusal = &fault.Refusal{Host: host}
	return err
}
