package membrane

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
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
	s.validateLaunch(check)
	s.validateEvidence(check)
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
	namesOne := strings.Contains(s.Store.Transcript, "{id") || len(s.Transcript.Command) > 0
	hasFolder := s.Store.Home != "" || strings.HasPrefix(s.Store.Transcript, "{files}/")
	check(s.Store.Transcript == "" || hasFolder && namesOne, "store: transcript needs {id}, and a home")
	check(!strings.HasPrefix(s.Store.Home, "~"), "store.home: it is under the user's home already, so leave out the ~/")
	check(s.Store.Under == "" || s.Store.Env != "", "store.under: needs store.env")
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
	for sign, remedy := range s.Input.Signs {
		check(utf8.RuneCountInString(sign) == 1, fmt.Sprintf("input.signs: %q is not one character", sign))
		check(remedy == LeadWithSpace || remedy == Refuse, fmt.Sprintf("input.signs: %q is neither space nor refuse", remedy))
	}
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

// placeholders returns the names of those in a template. One in a form that does not exist keeps that form, and so is no known name.
func placeholders(template string) (names []Placeholder) {
	for _, match := range compiled(`(\$?)\{([a-z_]+(?::[a-z]+)??)(?::json|:escaped|:url)?\}`).FindAllStringSubmatch(template, -1) {
		if match[1] == "" {
			names = append(names, Placeholder(match[2]))
		}
	}
	return names
}

// ofNamedLaunch are the placeholders that its arguments, variables and files may have.
var ofNamedLaunch = []Placeholder{Dir, Name, Hook, Files, Spawn}

func (a Args) validate(check func(bool, string)) {
	for _, t := range []struct {
		key   string
		needs Placeholder
		args  []string
	}{
		{"create", "", a.Create}, {"new", ID, a.New}, {"resume", ID, a.Resume}, {"find", ID, a.Find}, {"always", "", a.Always}, {"name", Name, a.Name},
		{"model", Model, a.Model}, {"effort", Effort, a.Effort}, {"starter", Starter, a.Starter},
		{"starter_changed", "", a.StarterChanged}, {"hooked", "", a.Hooked}, {"prompt", Prompt, a.Prompt},
		{"resume_prompt", Prompt, a.ResumePrompt},
	} {
		used := placeholders(strings.Join(t.args, " "))
		check(len(t.args) == 0 || t.needs == "" || slices.Contains(used, t.needs), fmt.Sprintf("args.%s: must hold {%s}", t.key, t.needs))
		for _, name := range used {
			hasValue := name == t.needs || name == Dir || t.key == "hooked" && slices.Contains(ofNamedLaunch, name)
			check(hasValue, fmt.Sprintf("args.%s: {%s} has no value there", t.key, name))
		}
	}
	check(len(a.Create) == 0 || len(a.New) > 0, "args.create: needs args.new, to start the conversation that it makes")
	check(len(a.New) == 0 || len(a.Resume) > 0, "args.new: needs args.resume")
}

func (s Spec) validateLaunch(check func(bool, string)) {
	for i, v := range s.Env {
		where := fmt.Sprintf("env %d: ", i+1)
		check(v.Name != "" && !strings.ContainsAny(v.Name, "=* "), fmt.Sprintf("%s%q is not the name of one variable", where, v.Name))
		check(slices.Contains([]Merge{"", MergeJSON, MergeWords, MergePaths, MergeNever}, v.Merge), where+"merge must be json, words, paths or never")
		check(v.Merge != MergeJSON || json.Valid([]byte(Request{}.Fill(v.Value))), where+"its value is not JSON; a placeholder there is written as {files:json}, or inside quotes as {files:escaped} or {files:url}")
		for _, name := range placeholders(v.Value) {
			check(slices.Contains(ofNamedLaunch, name), fmt.Sprintf("%s{%s} has no value there", where, name))
		}
	}
	for path := range s.Files {
		check(filepath.IsLocal(path), fmt.Sprintf("files: %q is not a path inside the folder", path))
	}
}

func (s Spec) validateEvidence(check func(bool, string)) {
	for _, ability := range s.Can {
		check(ability == CanRead || ability == CanObserve, fmt.Sprintf("can: %q is neither read nor observe", ability))
	}
	check(s.Status == StatusFile{} || strings.Contains(s.Status.File, "{pid}") && s.Store.Home != "", "status: file needs {pid}, and a store.home")
	if s.Status.Line != "" {
		line, err := regexp.Compile(s.Status.Line)
		check(err == nil && line.NumSubexp() > 0, "status: line must be a regular expression with a group for the id")
		check(s.Status == StatusFile{File: s.Status.File, Line: s.Status.Line}, "status: line is for a log, and so goes with no JSON path")
	}
	t := s.Transcript
	check(len(t.Rules) > 0 || t.Records+t.Time == "" && len(t.Command) == 0, "transcript: needs rules")
	if len(t.Command) > 0 {
		used := placeholders(strings.Join(t.Command, " "))
		check(slices.Contains(used, ID), "transcript.command: must hold {id}")
		check(!slices.ContainsFunc(used, func(name Placeholder) bool { return name != ID && name != Dir }), "transcript.command: only {id} and {dir} have a value there")
		check(s.Store.Transcript != "", "transcript.command: needs a store.transcript, a file that changes when the conversation does")
	}
	for i, rule := range t.Rules {
		where := fmt.Sprintf("transcript rule %d: ", i+1)
		check(slices.Contains(EventKinds, rule.Event), fmt.Sprintf("%sthere is no event %q; there are %v", where, rule.Event, EventKinds))
		check(!t.Whole() || !slices.Contains([]EventKind{Delegated, Inherited, Switched}, rule.Event), fmt.Sprintf("%s%s needs a file of lines", where, rule.Event))
		check(len(rule.When)+len(rule.Unless) > 0, where+"needs when or unless")
		check(rule.Text != "" || rule.Event != Prompted && rule.Event != Replied, where+"needs text")
		check(rule.Input+rule.Cached+rule.Output+rule.Cost != "" || rule.Event != Spent && rule.Event != Billed, where+"needs input, cached, output or cost")
		for _, pattern := range slices.Concat(slices.Collect(maps.Values(rule.When)), slices.Collect(maps.Values(rule.Unless))) {
			_, err := syntax.Parse(pattern, syntax.Perl)
			check(err == nil, fmt.Sprint(where, err))
		}
	}
}
