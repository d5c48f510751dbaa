// Package doctor checks that this machine, and a provider's CLI, are as spawn expects.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane/membranetest"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts.
const (
	OK   Verdict = "ok"
	Note Verdict = "note"
	Fail Verdict = "fail"
)

// Finding is one check.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
}

// Failed reports that something must be mended.
func (f Finding) Failed() bool { return f.Verdict == Fail }

func finding(check, detail string, err error) Finding {
	if err != nil {
		return Finding{check, Fail, err.Error()}
	}
	return Finding{check, OK, detail}
}

// Machine checks tmux, the state folder, the config, the cells and the membranes that are not built in.
func Machine(ctx context.Context, planner launch.Planner) []Finding {
	findings := append(checkTmux(ctx, planner), checkState(planner.Store)...)
	config, err := cell.LoadConfig(planner.Paths)
	findings = append(findings, finding("config", planner.Paths.Config(), err))
	if config.Warning != "" {
		findings = append(findings, Finding{"config", Note, config.Warning})
	}
	for _, name := range planner.Providers.Names() {
		if p, err := planner.Providers.Get(ctx, name); err != nil {
			findings = append(findings, finding("membrane "+name, "", err))
		} else if p.Source != provider.BuiltIn {
			findings = append(findings, finding("membrane "+name, p.Source, nil))
		}
	}
	for _, name := range cell.Names(planner.Paths) {
		findings = append(findings, checkCell(ctx, planner, name))
	}
	return findings
}

func checkCell(ctx context.Context, planner launch.Planner, name string) Finding {
	check := "cell " + name
	src, err := planner.CellAlone(name)
	if err == nil {
		_, err = planner.Review(ctx, src)
	}
	switch {
	case err != nil:
		return finding(check, "", err)
	case src.Cell.Warning != "":
		return Finding{check, Note, src.Cell.Warning}
	}
	return finding(check, src.Cell.Path, nil)
}

func checkTmux(ctx context.Context, planner launch.Planner) []Finding {
	tmux, p := planner.Caller.Tmux(), planner.Paths
	server, err := tmux.Find()
	if err != nil {
		return []Finding{finding("tmux", "", fmt.Errorf("%w, so named agents run in place, where nothing can be sent to them", err))}
	}
	version, err := tmux.Version(ctx, server)
	findings := []Finding{finding("tmux", version+" at "+server.Binary, err)}
	if env, err := tmux.Environment(ctx, server); err == nil && len(env) > 0 {
		if theirs, _ := paths.Find(env); theirs.State != p.State {
			findings = append(findings, Finding{"tmux server", Note, fmt.Sprintf(
				"a new shell in it would use the state folder %q, and not see the agents in %s; run `tmux set-environment -g %s` with that folder",
				theirs.State, p.State, paths.StateVar)})
		}
	}
	return findings
}

func checkState(store record.Store) []Finding {
	dir := store.Dir
	probe, err := os.CreateTemp(dir, "doctor")
	if errors.Is(err, fs.ErrNotExist) {
		return []Finding{finding("state", dir+" (the first launch makes it)", nil)}
	} else if err != nil {
		return []Finding{finding("state", "", err)}
	}
	_, full := probe.WriteString("\n") // a full disk has room for an empty file
	records, damaged, err := store.All()
	findings := []Finding{finding("state", fmt.Sprintf("%s, records: %d", dir, len(records)), errors.Join(err, full, probe.Close(), os.Remove(probe.Name())))}
	for name, err := range damaged {
		findings = append(findings, finding("record "+name, "", err))
	}
	return findings
}

// Provider runs the conformance checks on a membrane, and then tries its real CLI.
func Provider(ctx context.Context, planner launch.Planner, p *provider.Provider) []Finding {
	var findings []Finding
	for _, violation := range membranetest.Check(p.Membrane(ctx)) {
		findings = append(findings, Finding{"conformance", Fail, strings.ReplaceAll(violation.String(), "\n", "; ")})
	}
	if findings == nil {
		findings = []Finding{finding("conformance", p.Spec.Name+" keeps every rule", nil)}
	}
	return append(findings, try(ctx, planner, p)...)
}
