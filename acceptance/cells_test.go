//go:build unix

package acceptance

import (
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/testbed"
)

func TestSettingsComeFromFlagsThenCellThenConfig(t *testing.T) {
	w := world(t)
	testbed.Equal(t, "first installed", dryRun(w, "-n", "lab").Provider, "claude")
	w.Write(w.Config("config.yaml"), "provider: standin\nmode: ask\n")
	w.Write(w.Config("cells", "lab.yaml"), "model: cell\ncwd: ~\nenv: {N: 010}\ngit_identity: {name: Lab, email: lab@example.com}\nargs: [--x, 1.10]\n")
	testbed.Contains(t, strings.Join(dryRun(w, "lab", "--model", "flag").Args, " "), "--model flag --ask --x 1.10")
	report := w.Report(w.Launch("lab").PID)
	testbed.Contains(t, report.Line(), "--model cell --ask --x 1.10")
	testbed.Equal(t, "cell's values", []string{report.Dir, report.Env["N"], report.Env["GIT_COMMITTER_EMAIL"]}, []string{w.Home, "010", "lab@example.com"})
}

func TestFolderCellIsFoundAndNamedAfterItsFolder(t *testing.T) {
	w := world(t).In("app")
	w.Spawn("init", "-p", "standin").OK("cell.yaml")
	w.Spawn("init").Exits(1, "already exists")
	testbed.Contains(t, w.Read("cell.yaml"), "auth: subscription")
	w.Spawn().OK("app is idle")
	w.Spawn(".").OK("already running")
	namesake := w.In("../checkout/app")
	namesake.Spawn("init", "-p", "standin").OK()
	namesake.Spawn(".").Exits(2, "app is running in "+w.Dir)
	w.In("../my.app").Spawn("init").OK()
	testbed.Contains(t, w.Read("../my.app/cell.yaml"), "name: my-app")
	testbed.Equal(t, "a provider alone means no cell", dryRun(w, "-p", "grok").Name, "")
	w.Spawn("init", "named", "-p", "grok").OK(w.Config("cells", "named.yaml"))
	testbed.Equal(t, "its folder", dryRun(w.In("elsewhere"), "named").Dir, w.Dir)
}

func TestSwarphCellLoads(t *testing.T) {
	w := world(t).With("GEMINI_API_KEY=k")
	path := w.Write("peer.yaml", "schema_version: v1\nname: lab-ovh\nrole: lab\ncwd: .\nprovider: antigravity\nsandbox: true\nalways_approve: true\n"+
		"mesh: {gateway: x}\nidentity: {lineage: {}}\nassisted_memory: {enabled: false}\n")
	r := w.Spawn("--onboarding", path, "--no-banner", "--dry-run", "--json").OK("mesh, identity, assisted_memory")
	plan := testbed.Decode[launch.DryRun](r)
	testbed.Equal(t, "plan", []string{plan.Name, string(plan.Mode), strings.Join(plan.Args, " "), strings.Join(plan.EnvRemoved, " ")},
		[]string{"lab", "no-ask", "--dangerously-skip-permissions --sandbox", "GEMINI_API_KEY"})
}

func TestBadCellNamesItsFileAndLine(t *testing.T) {
	w := world(t)
	for content, says := range map[string]string{
		"model: x\nprovder: grok\n": "bad.yaml:2: provder: no such key; did you mean provider?",
		"\nprovider: nope\n":        "bad.yaml:2: provider: there is no provider",
		"\n\ncwd: missing\n":        "bad.yaml:3: the folder",
	} {
		w.Spawn(w.Write("bad.yaml", content)).Exits(2, says)
	}
	w.Spawn(w.Write("my cell.yaml", "")).Exits(2, "give the cell a `name:`")
	w.Write(w.Config("config.yaml"), "mode: never\n")
	w.Spawn("-n", "lab").Exits(2, "config.yaml:1: mode")
}
