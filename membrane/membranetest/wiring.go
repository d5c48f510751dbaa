package membranetest

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spawn/spawn/membrane"
)

// These rules find parts of a membrane that are each valid, and that nothing connects.

func (s subject) can(ability membrane.Ability) bool { return slices.Contains(s.spec.Can, ability) }

// hasOwnObserve allows for one that the Spec does not state, as plugin.Serve does.
func (s subject) hasOwnObserve() bool {
	_, err := s.Observe(membrane.Process{})
	return s.can(membrane.CanObserve) || s.spec.Status.File == "" && !errors.Is(err, errors.ErrUnsupported)
}

func (s subject) hooked() bool { return mentions(s.namedPlan(), hook) }

func (s subject) able() error {
	if _, err := s.Read("", 0); s.can(membrane.CanRead) && errors.Is(err, errors.ErrUnsupported) {
		return errors.New("can lists read, and it has no Read, so no turn would be seen to end")
	}
	if _, err := s.Observe(membrane.Process{}); s.can(membrane.CanObserve) && errors.Is(err, errors.ErrUnsupported) {
		return errors.New("can lists observe, and it has no Observe")
	}
	return nil
}

func (s subject) identified() error {
	status := s.spec.Status
	inStatus := status.Conversation != "" || strings.Contains(status.File, "{id}")
	if len(s.spec.Args.Resume) == 0 || len(s.spec.Args.New) > 0 || inStatus || s.hooked() || s.hasOwnObserve() {
		return nil
	}
	if _, err := s.Trace(membrane.Run{Home: s.dir, Dir: s.dir}); !errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return errors.New("it has args.resume and no source of ids, so no restart could resume; add args.new, a {hook}, a status file that names the conversation, or Observe")
}

func (s subject) hookInstalled() error {
	if s.spec.Hook != (membrane.HookFields{}) && !s.hooked() {
		return errors.New("hook describes a payload, and no argument, variable or file holds {hook}, so the CLI would never send one")
	}
	return nil
}

// filesLoaded follows references from the arguments and variables, and then from each file that those load.
func (s subject) filesLoaded() error {
	plan := s.namedPlan()
	unloaded := slices.Sorted(maps.Keys(plan.Files))
	for texts := slices.Concat(plan.Args, plan.Env); len(texts) > 0; texts = texts[1:] {
		unloaded = slices.DeleteFunc(unloaded, func(file string) bool {
			loaded := refersTo(texts[0], file)
			if loaded {
				texts = append(texts, plan.Files[file])
			}
			return loaded
		})
	}
	if len(unloaded) > 0 {
		return fmt.Errorf("nothing leads the CLI to %s; give its path or its folder, under {files}, in args.hooked or env", strings.Join(unloaded, ", "))
	}
	return nil
}

// refersTo reports whether text has a file's name, or the whole path of a folder that holds it.
func refersTo(text, file string) bool {
	names := []string{regexp.QuoteMeta(path.Base(file))}
	for dir := path.Dir(path.Join(filesFolder, file)); dir != "." && dir != "/" && dir != ".."; dir = path.Dir(dir) {
		names = append(names, regexp.QuoteMeta(dir)+"/?")
	}
	slashed := strings.NewReplacer(`\\`, "/", `\"`, `"`, `\`, "/").Replace(text) // it may be quoted, or a path of Windows
	return regexp.MustCompile(`(^|[^\w.-])(` + strings.Join(names, "|") + `)($|[^\w./-])`).MatchString(slashed)
}

func (s subject) statusUsed() error {
	inData := s.spec.Status.Status != "" || s.spec.Hook.Status != ""
	matched := false
	for i, rule := range s.spec.Rules {
		matched = matched || rule.Status != ""
		matchesNone, err := regexp.MatchString(rule.Status, "")
		if err == nil && !matchesNone && !inData && !s.hasOwnObserve() {
			return fmt.Errorf("rule %d matches a status, and nothing gives one; add status.status, hook.status or Observe", i+1)
		}
	}
	if inData && !matched {
		return errors.New("it reads a status, and no rule matches on one")
	}
	return nil
}

func (s subject) transcriptFound() error {
	if len(s.spec.Transcript.Rules) == 0 || s.hooked() { // a hook may give the path
		return nil
	}
	if _, err := s.Locate(membrane.Conversation{ID: id, Home: s.dir, Dir: s.dir}); errors.Is(err, errors.ErrUnsupported) {
		return errors.New("it has transcript rules and no file to apply them to; add store.transcript")
	}
	return nil
}

func (s subject) followsTurns() error {
	rules := s.spec.Transcript.Rules
	gives := func(kind membrane.EventKind) bool {
		return slices.ContainsFunc(rules, func(rule membrane.EventRule) bool { return rule.Event == kind })
	}
	switch {
	case len(rules) == 0, s.can(membrane.CanRead): // its code may give the rest
		return nil
	case !gives(membrane.Prompted):
		return errors.New("no rule gives the event prompted, so no prompt would be seen to arrive")
	case !gives(membrane.Finished):
		return errors.New("no rule gives the event finished, so no turn would be done")
	}
	return nil
}
