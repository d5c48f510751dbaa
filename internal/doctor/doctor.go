// Package doctor checks that this machine, and a provider's CLI, are as spawn expects.
package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/membrane/membranetest"
	"github.com/spawn/spawn/tmuxlaunch"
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

func finding(check, detail string, err error) Finding {
	if err != nil {
		return Finding{check, Fail, err.Error()}
	}
	return Finding{check, OK, detail}
}

// Machine checks tmux, the state folder, the config, the cells and the membranes that are not built in.
func Machine(l *launch.Launcher) []Finding {
	findings := append(checkTmux(l.Paths), checkState(l)...)
	config, err := cell.LoadConfig(l.Paths)
	if findings = append(findings, finding("config", l.Paths.Config(), err)); config.Warning != "" {
		findings = append(findings, Finding{"config", Note, config.Warning})
	}
	for _, name := range l.Providers.Names() {
		if p, err := l.Providers.Get(name); err != nil {
			findings = append(findings, finding("membrane "+name, "", err))
		} else if p.Source != provider.BuiltIn {
			findings = append(findings, finding("membrane "+name, p.Source, nil))
		}
	}
	for _, name := range cell.Names(l.Paths) {
		switch review, err := l.Review(name); {
		case err != nil:
			findings = append(findings, finding("cell "+name, "", err))
		case review.Cell.Warning != "":
			findings = append(findings, Finding{"cell " + name, Note, review.Cell.Warning})
		default:
			findings = append(findings, finding("cell "+name, review.Cell.Path, nil))
		}
	}
	return findings
}

func checkTmux(p paths.Paths) []Finding {
	server, err := tmuxlaunch.Find()
	if err != nil {
		return []Finding{finding("tmux", "", fmt.Errorf("%w, so named agents run in place, where nothing can be sent to them", err))}
	}
	version, err := server.Version()
	findings := []Finding{finding("tmux", version+" at "+server.Binary, err)}
	if env, err := server.Environment(); err == nil && len(env) > 0 {
		if theirs, _ := paths.Find(func(name string) string { return env[name] }); theirs.State != p.State {
			findings = append(findings, Finding{"tmux server", Note, fmt.Sprintf(
				"a new shell in it would use the state folder %q, and not see the agents in %s; run `tmux set-environment -g %s` with that folder",
				theirs.State, p.State, paths.StateVar)})
		}
	}
	return findings
}

func checkState(l *launch.Launcher) []Finding {
	dir := l.Store.Dir
	probe, err := os.CreateTemp(dir, "doctor")
	if errors.Is(err, fs.ErrNotExist) {
		return []Finding{finding("state", dir+" (the first launch makes it)", nil)}
	} else if err != nil {
		return []Finding{finding("state", "", err)}
	}
	records, damaged, err := l.Store.All()
	findings := []Finding{finding("state", fmt.Sprintf("%s, records: %d", dir, len(records)), errors.Join(err, probe.Close(), os.Remove(probe.Name())))}
	for name, err := range damaged {
		findings = append(findings, finding("record "+name, "", err))
	}
	return findings
}

// Provider runs the conformance checks on a membrane, and then tries its real CLI.
func Provider(l *launch.Launcher, p *provider.Provider) []Finding {
	var findings []Finding
	for _, violation := range membranetest.Check(p.Membrane) {
		findings = append(findings, Finding{"conformance", Fail, strings.ReplaceAll(violation.String(), "\n", "; ")})
	}
	if findings == nil {
		findings = []Finding{finding("conformance", p.Spec.Name+" keeps every rule", nil)}
	}
	return append(findings, try(l, p)...)
}
