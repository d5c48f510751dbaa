package membrane

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// State is what an agent is doing.
type State string

// A Rule gives one of the first five. The host decides the rest.
const (
	Starting State = "starting"
	Idle     State = "idle"
	Working  State = "working"
	Blocked  State = "blocked"
	Unknown  State = "unknown"
	Exited   State = "exited"  // it ended by itself
	Stopped  State = "stopped" // spawn stopped it
	Lost     State = "lost"    // it went with its tmux server or its machine
)

// States lists every state.
var States = []State{Starting, Idle, Working, Blocked, Unknown, Exited, Stopped, Lost}

// Over reports that the agent is no longer running.
func (s State) Over() bool { return s == Exited || s == Stopped || s == Lost }

// Rule gives a state when all of its conditions hold. They are regular expressions.
// Tie a screen rule to the bottom of the screen, where a conversation's text cannot be.
type Rule struct {
	State State `json:"state" yaml:"state"`
	// Status matches the status that Observe gives, which is empty if there is none.
	Status string `json:"status,omitempty" yaml:"status"`
	// Title matches the terminal's title.
	Title string `json:"title,omitempty" yaml:"title"`
	// Screen matches the screen; "^" and "$" are the ends of a line, and `\z` is the end of the last.
	Screen string `json:"screen,omitempty" yaml:"screen"`
	// Lines limits Screen to so many lines from the bottom, not counting blank ones.
	Lines int `json:"lines,omitempty" yaml:"lines"`
	// Detail says what a blocked agent asks, with $1 or ${name} for Screen's groups.
	// Without it, the detail is Observe's, else the text that Screen matched.
	Detail string `json:"detail,omitempty" yaml:"detail"`
	// Yes holds the keys, by tmux's names, that allow this once and never "always". Groups work here too.
	Yes []string `json:"yes,omitempty" yaml:"yes"`
	// No holds the keys that refuse.
	No []string `json:"no,omitempty" yaml:"no"`
}

// Sight is all that can be seen of an agent.
type Sight struct {
	Signal Signal
	Title  string
	Screen Screen
}

// Reading is what the rules make of a Sight.
type Reading struct {
	State   State
	Detail  string
	Yes, No []string
}

// Reader applies a Spec's rules. It is the one engine for Go, plugin and YAML membranes.
type Reader struct {
	rules []compiledRule
	box   *regexp.Regexp
}

type compiledRule struct {
	Rule
	status, title, screen *regexp.Regexp
}

// NewReader compiles a Spec's rules.
func NewReader(spec Spec) (*Reader, error) {
	var failure error
	compile := func(where, pattern string) *regexp.Regexp {
		if pattern == "" {
			return nil
		}
		re, err := regexp.Compile("(?m)" + pattern)
		if err != nil && failure == nil {
			failure = fmt.Errorf("%s: %w", where, err)
		}
		return re
	}
	reader := &Reader{box: compile("input.box", spec.Input.Box)}
	for i, rule := range spec.Rules {
		where := fmt.Sprintf("rule %d", i+1)
		reader.rules = append(reader.rules, compiledRule{rule, compile(where, rule.Status), compile(where, rule.Title), compile(where, rule.Screen)})
	}
	return reader, failure
}

func holds(condition *regexp.Regexp, text string) bool {
	return condition == nil || condition.MatchString(text)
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
	return Reading{State: Unknown}
}

func (rule compiledRule) read(s Sight) (Reading, bool) {
	expand, matched := func(template string) string { return template }, ""
	if rule.screen != nil {
		text := s.Screen.Text
		if rule.Lines > 0 {
			text = bottom(text, rule.Lines)
		}
		match := rule.screen.FindStringSubmatchIndex(text)
		if match == nil {
			return Reading{}, false
		}
		matched = text[match[0]:match[1]]
		expand = func(template string) string { return string(rule.screen.ExpandString(nil, template, text, match)) }
	}
	reading := Reading{State: rule.State, Detail: oneLine(expand(rule.Detail))}
	if rule.State == Blocked {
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
	boxes := r.box.FindAllStringSubmatch(s.solid(), -1)
	if len(boxes) == 0 {
		return "", false
	}
	return oneLine(strings.Join(boxes[len(boxes)-1][1:], " ")), true
}
