package mockmodel

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// script is what a prompt asks of the model.
type script struct {
	calls     []toolCall
	sleep     time.Duration
	hold      bool
	fail      bool
	limit     time.Duration // from now to the reset; 0 for no limit
	cuts      int
	sandboxed bool
	command   string
	reply     string
	woken     string
}

type toolCall struct {
	namespace, name string
	arguments       string // JSON
}

var (
	toolScript  = regexp.MustCompile(`mock:tool=(?:([\w-]+)\.)?([\w-]+) *`)
	sleepScript = regexp.MustCompile(`mock:sleep=([\w.]+)`)
	limitScript = regexp.MustCompile(`mock:limit(?:=([\w.]+))?`)
	cutScript   = regexp.MustCompile(`mock:cut=(\d+)`)
	wokenScript = regexp.MustCompile(`mock:woken=(\S+)`)
	runScript   = regexp.MustCompile(`mock:run=(.*)`)
	sayScript   = regexp.MustCompile(`(?s)mock:say=(.*)`)
)

func parseScript(prompt string) script {
	calls, rest := takeToolCalls(prompt)
	s := script{
		calls:     calls,
		hold:      strings.Contains(rest, "mock:hold"),
		fail:      strings.Contains(rest, "mock:fail"),
		sandboxed: strings.Contains(rest, "mock:sandboxed"),
		command:   argument(runScript, rest),
		reply:     Reply(prompt),
		woken:     argument(wokenScript, rest),
	}
	s.sleep, _ = time.ParseDuration(argument(sleepScript, rest))
	s.cuts, _ = strconv.Atoi(argument(cutScript, rest))
	if sayScript.MatchString(rest) {
		s.reply = argument(sayScript, rest)
	}
	if limitScript.MatchString(rest) {
		s.limit = time.Hour
		if chosen, err := time.ParseDuration(argument(limitScript, rest)); err == nil {
			s.limit = chosen
		}
	}
	return s
}

// takeToolCalls also returns the prompt without them, since a script in their arguments is for a sub-agent.
func takeToolCalls(prompt string) (calls []toolCall, rest string) {
	for {
		found := toolScript.FindStringSubmatch(prompt)
		if found == nil {
			return calls, rest + prompt
		}
		before, after, _ := strings.Cut(prompt, found[0])
		var arguments json.RawMessage
		if !strings.HasPrefix(after, "{") || json.NewDecoder(strings.NewReader(after)).Decode(&arguments) != nil {
			arguments = json.RawMessage("{}")
		}
		calls = append(calls, toolCall{namespace: found[1], name: found[2], arguments: string(arguments)})
		rest += before
		prompt = strings.TrimPrefix(after, string(arguments))
	}
}

func argument(script *regexp.Regexp, prompt string) string {
	if found := script.FindStringSubmatch(prompt); found != nil {
		return strings.TrimSpace(found[1])
	}
	return ""
}
