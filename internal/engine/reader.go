// Package engine acts on a membrane's data: it reads an agent's state by the rules, and finds what in a user's
// settings loosens the agent's questions. It is the one engine for Go, plugin and YAML membranes.
package engine

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/spawn/spawn/membrane"
)

// Sight is all that can be seen of an agent.
type Sight struct {
	Signal membrane.Signal
	Title  string
	Screen Screen
}

// Reading is what the rules make of a Sight.
type Reading struct {
	State   membrane.State
	Detail  string
	Yes, No []string
}

// Reader applies a Spec's rules. It is safe for concurrent use.
type Reader struct {
	rules []compiledRule
	box   pattern
}

type compiledRule struct {
	membrane.Rule
	status, title, screen pattern
}

// pattern gives a regular expression, and is nil for an empty one.
type pattern func() *regexp.Regexp

// NewReader checks a Spec's patterns, and returns its Reader.
func NewReader(spec membrane.Spec) (*Reader, error) {
	var failure error
	reader := newReader(spec, func(where, source string) pattern {
		re, err := regexp.Compile(source)
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("%s: %w", where, err))
			return nil
		}
		return func() *regexp.Regexp { return re }
	})
	return reader, failure
}

// LazyReader is NewReader for a Spec that has been checked. It compiles each pattern at its first use, since most looks need few.
func LazyReader(spec membrane.Spec) *Reader {
	return newReader(spec, func(_, source string) pattern {
		return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
	})
}

func newReader(spec membrane.Spec, compile func(where, source string) pattern) *Reader {
	optional := func(where, source string) pattern {
		if source == "" {
			return nil
		}
		return compile(where, "(?m)"+source)
	}
	reader := &Reader{box: optional("input.box", spec.Input.Box)}
	for i, rule := range spec.Rules {
		where := fmt.Sprintf("rule %d", i+1)
		reader.rules = append(reader.rules, compiledRule{rule, optional(where, rule.Status), optional(where, rule.Title), optional(where, rule.Screen)})
	}
	return reader
}

func holds(condition pattern, text string) bool {
	return condition == nil || condition().MatchString(text)
}

// NeedsScreen reports whether the screen could change the reading for this status.
func (r *Reader) NeedsScreen(status string) bool {
	for _, rule := range r.rules {
		if holds(rule.status, status) && (rule.screen != nil || rule.title == nil) {
			return rule.screen != nil
		}
	}
	return false
}

// Read returns what the first matching rule says, else Unknown.
func (r *Reader) Read(s Sight) Reading {
	for _, rule := range r.rules {
		if !holds(rule.status, s.Signal.Status) || !holds(rule.title, s.Title) {
			continue
		}
		if reading, ok := rule.read(s); ok {
			return reading
		}
	}
	return Reading{State: membrane.Unknown}
}

func (rule compiledRule) read(s Sight) (Reading, bool) {
	expand, matched := func(template string) string { return template }, ""
	if rule.screen != nil {
		text := s.Screen.Text
		if rule.Lines > 0 {
			text = bottom(text, rule.Lines)
		}
		match := rule.screen().FindStringSubmatchIndex(text)
		if match == nil {
			return Reading{}, false
		}
		matched = text[match[0]:match[1]]
		expand = func(template string) string { return string(rule.screen().ExpandString(nil, template, text, match)) }
	}
	reading := Reading{State: rule.State, Detail: oneLine(expand(rule.Detail))}
	if rule.State == membrane.Blocked {
		reading.Detail = cmp.Or(reading.Detail, oneLine(s.Signal.Detail), oneLine(matched))
	}
	for _, key := range rule.Yes {
		reading.Yes = append(reading.Yes, expand(key))
	}
	for _, key := range rule.No {
		reading.No = append(reading.No, expand(key))
	}
	return reading, true
}

// oneLine drops a dialog's frame and folds its spaces.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return r <= ' ' || r == '\u00a0' || isFrame(r)
	}), " ")
}

// Draft returns the text in the input box, and whether the box is on the screen at all.
func (r *Reader) Draft(s Screen) (text string, visible bool) {
	if r.box == nil {
		return "", false
	}
	boxes := r.box().FindAllStringSubmatch(s.solid(), -1)
	if len(boxes) == 0 {
		return "", false
	}
	return oneLine(strings.Join(boxes[len(boxes)-1][1:], " ")), true
}
