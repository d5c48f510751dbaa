package ops

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/approval"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

var (
	skipsAll   = engine.Loosening{Setting: "mode no-ask", Full: true}
	allowsRead = engine.Loosening{Setting: "--allow", Values: []string{"read"}}
	allowsEdit = engine.Loosening{Setting: "--allow", Values: []string{"edit"}}
)

// attempt is the input to judge. Each case makes a few changes to a script's no-ask launch.
type attempt struct {
	launch.Choice
	who credentials
}

type attemptWith []func(*attempt)

func (changes attemptWith) attempt() attempt {
	a := attempt{who: credentials{notPerson: "it has no terminal"}}
	a.Name, a.Loosenings = "lab", []engine.Loosening{skipsAll}
	a.Settings = cell.Settings{Provider: "claude", Dir: "/src", Mode: membrane.NoAsk}
	for _, change := range changes {
		change(&a)
	}
	return a
}

func byPerson(a *attempt)      { a.who.notPerson = "" }
func asking(a *attempt)        { a.Settings.Mode, a.Loosenings = membrane.Ask, nil }
func foundInFolder(a *attempt) { a.CellOrigin = launch.CellInFolder }
func cellSetsEnv(a *attempt)   { a.Cell.SetsEnv = true }
func cellSetsArgs(a *attempt)  { a.Cell.Args = []string{"--verbose"} }
func cellEdited(a *attempt)    { a.Cell.Digest = "edited" }
func stillRunning(a *attempt)  { a.Running = true }
func restarting(a *attempt)    { a.Request.Kind = launch.Again }

func fromCell(a *attempt) {
	a.Cell = &cell.Cell{Path: "/src/cell.yaml", Digest: "original", Settings: a.Settings}
}

func cellApproved(a *attempt) {
	a.who.approval = &approval.Approval{Digest: a.Cell.Digest, Provider: a.Settings.Provider, Mode: a.Settings.Mode}
}

func grantedBefore(a *attempt) {
	a.Basis = &record.Record{Grant: record.Grant{By: "the last run", Digest: settingsDigest(a.Choice)}}
}

func wanting(loosenings ...engine.Loosening) func(*attempt) {
	return func(a *attempt) { a.Loosenings = loosenings }
}

func byAgent(provider string, holds ...engine.Loosening) func(*attempt) {
	return func(a *attempt) { a.who.identity = identity{agentSign: "an agent", provider: provider, holds: holds} }
}

func flagged(flags cell.Settings) func(*attempt) {
	return func(a *attempt) { a.Flags, a.Settings = flags, flags.Or(a.Settings) }
}

func TestGuardAllows(t *testing.T) {
	const noGrant = ""
	for name, c := range map[string]struct {
		with attemptWith
		by   string
	}{
		"anybody, an agent that asks":    {attemptWith{asking}, noGrant},
		"a person, anything":             {attemptWith{byPerson}, "person"},
		"a person, a cell they named":    {attemptWith{fromCell, cellSetsEnv, byPerson}, "person"},
		"a person, flags over approval":  {attemptWith{fromCell, cellApproved, flagged(cell.Settings{Model: "m"}), byPerson}, "person"},
		"an approved cell":               {attemptWith{fromCell, cellApproved}, noGrant},
		"an approved cell, by a person":  {attemptWith{fromCell, cellApproved, byPerson}, noGrant},
		"an approved cell, elsewhere":    {attemptWith{fromCell, cellApproved, flagged(cell.Settings{Dir: "/other"})}, noGrant},
		"an approved cell, same flags":   {attemptWith{fromCell, cellApproved, flagged(cell.Settings{Mode: membrane.NoAsk})}, noGrant},
		"an approved cell in a folder":   {attemptWith{fromCell, foundInFolder, cellSetsEnv, cellApproved}, noGrant},
		"a harmless cell in a folder":    {attemptWith{asking, fromCell, foundInFolder}, noGrant},
		"a found cell, made to ask":      {attemptWith{fromCell, foundInFolder, asking}, noGrant},
		"a no-ask agent, its like":       {attemptWith{byAgent("claude", skipsAll)}, "parent"},
		"a no-ask agent, less":           {attemptWith{byAgent("claude", skipsAll), wanting(allowsEdit)}, "parent"},
		"an agent, the part that it has": {attemptWith{byAgent("claude", allowsRead, allowsEdit), wanting(allowsEdit)}, "parent"},
		"a restart, as it was allowed":   {attemptWith{grantedBefore, restarting}, "the last run"},
		"a restart that goes on to ask":  {attemptWith{grantedBefore, restarting, asking}, noGrant},
		"an approved cell, fresh and renamed": {attemptWith{fromCell, cellApproved, func(a *attempt) {
			a.Name, a.Request = "other-2", launch.Request{Prompt: "go", Fresh: true, NewInstance: true}
		}}, noGrant},
	} {
		a := c.with.attempt()
		var want record.Grant
		if c.by != noGrant {
			want = record.Grant{By: c.by, Digest: settingsDigest(a.Choice)}
		}
		if grant, denied := judge(a.Choice, a.who); denied != nil || grant != want {
			t.Errorf("%s: got %+v and denial %+v, want %+v", name, grant, denied, want)
		}
	}
}

func TestGuardRefuses(t *testing.T) {
	const notPerson, cloned, changed = "not a person", "cloned repository", "has changed since it was approved"
	overApproval := func(flags cell.Settings) attemptWith { return attemptWith{fromCell, cellApproved, flagged(flags)} }
	for name, c := range map[string]struct {
		with       attemptWith
		says       string
		approvable bool
	}{
		"a script":                {attemptWith{}, "lab would act without asking (mode no-ask), and this caller is not a person: it has no terminal", false},
		"a cell with no approval": {attemptWith{fromCell}, notPerson, true},
		"an edited cell":          {attemptWith{fromCell, cellApproved, cellEdited}, changed, true},
		"another provider":        {overApproval(cell.Settings{Provider: "codex"}), "without --provider", false},
		"another model":           {overApproval(cell.Settings{Model: "m"}), "without --model", false},
		"another mode":            {overApproval(cell.Settings{Mode: membrane.Ask}), "without --mode", false},
		"another auth":            {overApproval(cell.Settings{Auth: cell.Inherit}), "without --auth", false},
		"other arguments":         {overApproval(cell.Settings{Args: []string{"-x"}}), "without arguments", false},
		"no starter":              {overApproval(cell.Settings{NoStarter: true}), "without --no-starter", false},

		"config.yaml's provider changed": {attemptWith{fromCell, cellApproved, func(a *attempt) { a.Settings.Provider = "codex" }}, notPerson, true},
		"config.yaml's mode changed":     {attemptWith{fromCell, cellApproved, func(a *attempt) { a.who.approval.Mode = membrane.Ask }}, notPerson, true},

		"an agent that asks":            {attemptWith{byAgent("claude")}, notPerson, false},
		"an agent of another provider":  {attemptWith{byAgent("codex", skipsAll)}, notPerson, false},
		"an agent, all for a part":      {attemptWith{byAgent("claude", allowsRead)}, notPerson, false},
		"an agent, one part too many":   {attemptWith{byAgent("claude", allowsRead), wanting(allowsRead, allowsEdit)}, "(--allow)", false},
		"an agent, over a running name": {attemptWith{byAgent("claude", skipsAll), stillRunning}, notPerson, false},

		"a launch is not a restart":     {attemptWith{grantedBefore}, notPerson, false},
		"a restart with other settings": {attemptWith{grantedBefore, restarting, flagged(cell.Settings{Model: "m"})}, notPerson, false},
		"a restart of an edited cell":   {attemptWith{fromCell, grantedBefore, restarting, cellEdited}, notPerson, true},
		"a restart after a revocation":  {attemptWith{fromCell, restarting, func(a *attempt) { a.Basis = &record.Record{} }}, notPerson, true},

		"a found cell that never asks": {attemptWith{fromCell, foundInFolder, byPerson}, cloned, true},
		"a found cell with env":        {attemptWith{asking, fromCell, foundInFolder, cellSetsEnv, byPerson}, cloned, true},
		"a found cell with args":       {attemptWith{asking, fromCell, foundInFolder, cellSetsArgs, byPerson}, cloned, true},
		"a found cell, edited":         {attemptWith{fromCell, foundInFolder, cellApproved, cellEdited, byPerson}, changed, true},
		"a found cell, loose sandbox":  {attemptWith{asking, flagged(cell.Settings{Sandbox: "off"}), wanting(skipsAll), fromCell, foundInFolder, byPerson}, cloned, true},
	} {
		a := c.with.attempt()
		grant, denied := judge(a.Choice, a.who)
		if denied == nil || grant != (record.Grant{}) || !strings.Contains(denied.why, c.says) || denied.approvable != c.approvable {
			t.Errorf("%s: got %+v and denial %+v, want %q with approvable %v", name, grant, denied, c.says, c.approvable)
		}
	}
}

// A change here would void the grant on every record that a released spawn has written.
func TestSettingsDigestIsThatOfReleasedRecords(t *testing.T) {
	choice := launch.Choice{Settings: cell.Settings{
		Provider: "codex", Dir: "/src/app", Model: "m", Mode: membrane.NoAsk, Sandbox: "off", Auth: cell.Subscription,
		NoStarter: true, Args: []string{"--search", "two words"},
	}}
	choice.Cell = &cell.Cell{Digest: "abc123"}
	const want = "7a2d9b856c8c623f472812f9bab09073647f4b718e8558753e3b1b4e9d047c4c"
	if got := settingsDigest(choice); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCommandLineRepeatsTheRequest(t *testing.T) {
	everything := LaunchRequest{
		Target: "reviewer", Name: "lab", CellFile: "c.yaml", Detach: DetachAlways, NewInstance: true, Worktree: true, NeedsID: true,
		RunOptions: RunOptions{Prompt: "-go", Fresh: true, NoWait: true, Flags: Flags{
			Provider: "codex", Dir: "src", Model: "m", Mode: "no-ask", Auth: "inherit", NoStarter: true, Args: []string{"--yolo"},
		}},
	}
	for want, req := range map[string]LaunchRequest{
		"--name=lab":  {Name: "lab", Detach: DetachIfNamed},
		"reviewer --": {Target: "reviewer", RunOptions: RunOptions{Flags: Flags{HasArgs: true}}},
		"reviewer --detach --name=lab --cell=c.yaml --new-instance --worktree --print-id --provider=codex --cwd=src --model=m " +
			"--mode=no-ask --auth=inherit --prompt=-go --fresh --no-starter --no-wait -- --yolo": everything,
	} {
		if got := req.commandLine(); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestRefusalQuotesTheCommandThatWouldAllowIt(t *testing.T) {
	thisHost, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		with       attemptWith
		origin     string
		says       string
		host, cell string
	}{
		"here":         {attemptWith{}, "", "\n  spawn --name=lab '--prompt=fix $it'", thisHost, ""},
		"another host": {attemptWith{}, "box", "on box, a person runs this in a terminal:\n  spawn --host box --name=lab", "box", ""},
		"a cell":       {attemptWith{fromCell}, "", "\n  spawn approve /src/cell.yaml", thisHost, "/src/cell.yaml"},
		"a restart":    {attemptWith{grantedBefore, restarting, flagged(cell.Settings{Model: "m"})}, "", "`spawn restart lab --mode ask`", thisHost, ""},
	} {
		o := &Ops{store: record.Store{Dir: t.TempDir()}}
		script := caller.Caller{Origin: caller.Origin{Host: c.origin}}
		_, err := o.permit(t.Context(), script, identity{}, c.with.attempt().Choice, []string{"--name=lab", "--prompt=fix $it"})
		if !fault.Is(err, fault.NeedsApproval) || !strings.Contains(err.Error(), c.says) {
			t.Fatalf("%s: got %v, want a refusal that says %q", name, err, c.says)
		}
		if got, want := *fault.Of(err).Refusal, (fault.Refusal{Host: c.host, Mode: "no-ask", Cell: c.cell}); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}
