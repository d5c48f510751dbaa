package engine

import (
	"cmp"
	"fmt"
)

// Explain returns the number of the rule that gives Read's state, from 1, or 0 if none does.
// It also says, for each rule before that, which of its conditions did not hold.
func (r *Reader) Explain(s Sight) (number int, misses []string) {
	for i, rule := range r.rules {
		miss := rule.miss(s)
		if miss == "" {
			return i + 1, misses
		}
		misses = append(misses, fmt.Sprintf("rule %d (%s): %s", i+1, rule.State, miss))
	}
	return 0, misses
}

func (rule compiledRule) miss(s Sight) string {
	const longest = 80 // of a pattern; the rule's number leads to the rest
	var part, source string
	_, onScreen := rule.read(s)
	switch {
	case !holds(rule.status, s.Signal.Status):
		part, source = "the status", rule.Status
	case !holds(rule.title, s.Title):
		part, source = "the title", rule.Title
	case onScreen:
		return ""
	case rule.Lines > 0:
		part = fmt.Sprintf("the bottom of the screen (lines: %d)", rule.Lines)
	default:
		part = "the screen"
	}
	source = cmp.Or(source, rule.Screen)
	if runes := []rune(source); len(runes) > longest {
		source = string(runes[:longest]) + "…"
	}
	return fmt.Sprintf("%s does not match `%s`", part, source)
}
