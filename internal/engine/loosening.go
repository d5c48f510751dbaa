package engine

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spawn/spawn/membrane"
)

// Loosening is a Loosener found in a user's settings.
type Loosening struct {
	Setting string   `json:"setting"`          // as the user would know it
	Values  []string `json:"values,omitempty"` // the flag's or the variable's
	Full    bool     `json:"full,omitempty"`
	Undone  string   `json:"undone,omitempty"`
}

// Covers reports whether an agent that has l may do all that other allows.
func (l Loosening) Covers(other Loosening) bool {
	return l.Full || !other.Full && l.Setting == other.Setting && slices.Equal(l.Values, other.Values)
}

// UndoneBy reports whether the screen, or the last Switched event, shows that l no longer holds.
func (l Loosening) UndoneBy(screen Screen, switched string) bool {
	const footer = 4
	return l.Undone != "" && (matches(l.Undone, bottom(screen.Text, footer)) || matches(l.Undone, switched))
}

// Loosenings classifies a user's settings. A launch with any is a no-ask launch.
func Loosenings(s membrane.Spec, mode membrane.Mode, sandbox string, args []string, env map[string]string) []Loosening {
	var found []Loosening
	if mode == membrane.NoAsk {
		found = append(found, Loosening{Setting: "mode no-ask", Full: true})
		if i := slices.IndexFunc(s.NoAsk, func(l membrane.Loosener) bool { return l.Full }); i >= 0 {
			found[0].Undone = s.NoAsk[i].Undone
		}
	}
	args = slices.Concat(s.Sandboxes[sandbox], args)
	for _, l := range s.NoAsk {
		consider := func(setting string, values []string) {
			if value := strings.Join(values[:min(len(values), 1)], ""); matches(l.Value, value) && (l.Except == "" || !matches(l.Except, value)) {
				found = append(found, Loosening{Setting: setting, Values: values, Full: l.Full, Undone: l.Undone})
			}
		}
		for i := range args {
			if values, ok := flagAt(args[i:], l.Flags, l.Value != "" || l.Except != ""); ok {
				consider(l.Flags[0], values)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(env)) {
			if slices.ContainsFunc(l.Env, func(known string) bool { return strings.EqualFold(known, name) }) {
				consider(name, []string{env[name]})
			}
		}
	}
	return found
}

// ConversationFlag returns the first of the user's arguments that picks a conversation, or "".
func ConversationFlag(s membrane.Spec, args []string) string {
	for _, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); slices.Contains(s.ConversationFlags, name) {
			return name
		}
	}
	return ""
}

// matches treats a bad pattern as a match, so that a mistake errs toward asking a person.
func matches(pattern, text string) bool {
	ok, err := regexp.MatchString(pattern, text)
	return ok || err != nil
}

var (
	flagNoise = strings.NewReplacer("-", "", "_", "")
	cluster   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-[A-Za-z]{1,4}$`) })
)

// flagAt reports whether args starts with one of the flags, and returns its values.
// It reads past "--", which a CLI may have taken as the value of the flag before it.
func flagAt(args, flags []string, takesValue bool) (values []string, ok bool) {
	arg := args[0]
	if !strings.HasPrefix(arg, "-") {
		return nil, false
	}
	name, value, attached := strings.Cut(arg, "=")
	for _, flag := range flags {
		if len(flag) > 2 {
			ok = strings.EqualFold(flagNoise.Replace(name), flagNoise.Replace(flag))
		} else if !takesValue {
			ok = cluster().MatchString(name) && strings.Contains(name, flag[1:])
		} else if rest, short := strings.CutPrefix(arg, flag); short {
			ok, value, attached = true, strings.TrimPrefix(rest, "="), rest != ""
		}
		if ok {
			break
		}
	}
	if !ok || !takesValue {
		return nil, ok
	}
	if attached {
		values = append(values, value)
	}
	// Some flags take a list, and a list that grows is another setting.
	for _, next := range args[1:] {
		if strings.HasPrefix(next, "-") && len(values) > 0 {
			break
		}
		values = append(values, next)
	}
	return values, true
}
