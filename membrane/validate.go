package membrane

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// ValidName reports whether name can be a provider's.
func ValidName(name string) bool {
	return name != "" && len(name) <= 64 && name[0] != '-' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// Validate returns everything that is wrong with a Spec on its face.
func (s Spec) Validate() error {
	var problems []error
	check := func(ok bool, problem string) {
		if !ok {
			problems = append(problems, errors.New(problem))
		}
	}
	compiles := func(where string, patterns ...string) {
		for _, pattern := range patterns {
			_, err := syntax.Parse(pattern, syntax.Perl)
			check(err == nil, fmt.Sprint(where, err))
		}
	}
	check(ValidName(s.Name), fmt.Sprintf("name: %q must be lower-case letters, digits and dashes", s.Name))
	check(s.Binary != "", "binary: missing")
	check(filepath.IsAbs(s.Binary) || !strings.ContainsAny(s.Binary, `/\`), "binary: a relative path would depend on the working folder")
	s.Args.validate(check)
	for mode := range s.Modes {
		check(mode == Ask || mode == NoAsk, fmt.Sprintf("modes: %q is neither ask nor no-ask", mode))
	}
	for _, name := range slices.Concat(s.Billing, s.Markers) {
		_, err := path.Match(name, "")
		check(err == nil && strings.Trim(name, "*") != "" && !strings.ContainsAny(name, "= "), fmt.Sprintf("%q is not the name of a variable", name))
	}
	for _, args := range s.Daemon.Args {
		check(len(args) > 0 && !slices.Contains(args, ""), "daemon.args: an empty list or argument would match any process of the CLI")
	}
	for _, name := range s.Daemon.Markers {
		check(name != "" && !strings.ContainsAny(name, "=* "), fmt.Sprintf("daemon.markers: %q is not the name of one variable", name))
	}
	check(s.Store.Transcript == "" || s.Store.Home != "" && strings.Contains(s.Store.Transcript, "{id"), "store: transcript needs {id}, and a home")
	for _, pattern := range s.Store.Elsewhere {
		check(s.Store.Transcript != "" && strings.Contains(pattern, "{id"), "store: elsewhere needs {id}, and a transcript")
	}
	if s.Store.Message+s.Store.Rewind != "" {
		check(hasGroup(s.Store.Message) && hasGroup(s.Store.Rewind), "store: message and rewind must both be patterns with a group for the id")
	}
	for i, l := range s.NoAsk {
		where := fmt.Sprintf("no_ask %d: ", i+1)
		check(len(l.Flags)+len(l.Env) > 0, where+"needs flags or env")
		check(!slices.ContainsFunc(l.Flags, func(f string) bool { return len(f) < 2 || f[0] != '-' }), where+"a flag starts with a dash")
		compiles(where, l.Value, l.Except, l.Undone)
	}
	for i, rule := range s.Rules {
		where := fmt.Sprintf("rule %d: ", i+1)
		check(slices.Contains(States, rule.State) && !rule.State.Over(), where+"state must be starting, idle, working, blocked or unknown")
		check(rule.Status+rule.Title+rule.Screen != "", where+"needs a status, title or screen to match")
		check(len(rule.Yes)+len(rule.No) == 0 || rule.State == Blocked && rule.Screen != "", where+"only a blocked rule with a screen can have yes and no")
		compiles(where, rule.Status, rule.Title, rule.Screen)
	}
	compiles("input.box: ", s.Input.Box)
	if box, err := syntax.Parse(s.Input.Box, syntax.Perl); err == nil && s.Input.Box != "" {
		check(box.MaxCap() > 0, "input.box: needs a group for the text in the box")
	}
	check(!s.Input.Queues || s.Input.Box != "", "input.queues: needs input.box")
	check(len(s.Input.Clear) == 0 || s.Input.Box != "", "input.clear: needs input.box")
	check(s.Input.Folded == "" || s.Input.Box != "", "input.folded: needs input.box")
	check(!slices.Contains(s.Input.Interrupt, ""), "input.interrupt: a key has no name")
	check(!slices.Contains(s.Input.Clear, ""), "input.clear: a key has no name")
	compiles("input.folded: ", s.Input.Folded)
	if s.Input.Folded != "" {
		matchesNothing, _ := regexp.MatchString(s.Input.Folded, "")
		check(!matchesNothing, "input.folded: must not match an empty box")
	}
	return errors.Join(problems...)
}

func hasGroup(pattern string) bool {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil && parsed.MaxCap() > 0
}

func (a Args) validate(check func(bool, string)) {
	placeholder := regexp.MustCompile(`\{[a-z_]+\}`)
	for _, t := range []struct {
		key, needs string
		args       []string
	}{
		{"new", "{id}", a.New}, {"resume", "{id}", a.Resume}, {"always", "", a.Always}, {"name", "{name}", a.Name},
		{"model", "{model}", a.Model}, {"starter", "{starter}", a.Starter}, {"starter_changed", "", a.StarterChanged}, {"prompt", "{prompt}", a.Prompt},
	} {
		text := strings.Join(t.args, " ")
		check(len(t.args) == 0 || strings.Contains(text, t.needs), fmt.Sprintf("args.%s: must hold %s", t.key, t.needs))
		for _, used := range placeholder.FindAllString(text, -1) {
			check(used == t.needs || used == "{dir}", fmt.Sprintf("args.%s: %s has no value there", t.key, used))
		}
	}
	check(len(a.New) == 0 || len(a.Resume) > 0, "args.new: needs args.resume")
}
