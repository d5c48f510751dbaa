package mockmodel

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// request is the union of what the APIs are sent.
type request struct {
	Messages []message
	Input    []message
	Contents []message
	Tools    []struct {
		Function struct{ Name string }
	}
	Text   struct{ Format json.RawMessage }
	Stream bool
}

type message struct {
	Type    string
	Role    string
	Content content
	Parts   content
}

type block struct {
	Type, Text       string
	FunctionResponse json.RawMessage
}

// content is a string or a list of blocks.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]block)(c))
}

var (
	userQuery = regexp.MustCompile(`(?s)<(?:user_query|pasted_content[^>]*)>\n?(.*?)\n?</(?:user_query|pasted_content)`)
	clock     = regexp.MustCompile(`^<current_datetime>.*\n\n`)
	// The agents add context of their own in the user's role, inside tags.
	injected  = regexp.MustCompile(`^\s*(<[a-z_-]+[ >]|\[Request interrupted)`)
	taskEnded = regexp.MustCompile(`<task-notification>|<subagent_notification>|^<system_notification>\s*Agent |^<system-reminder>\s*(While you were idle|Background (task|subagent))`)
)

// conversation is where a request's messages stand.
type conversation struct {
	prompts []string // the user's
	results int      // of tool calls, since the last prompt
	woken   bool     // the CLI has reported the end of a background task since then
}

func (r request) conversation() (c conversation) {
	for _, m := range slices.Concat(r.Messages, r.Input, r.Contents) {
		if m.Role == "tool" || m.Type == "function_call_output" {
			c.results++
		}
		if m.Role != "user" {
			continue
		}
		for _, b := range slices.Concat(m.Content, m.Parts) {
			b.Text = clock.ReplaceAllString(b.Text, "")
			switch query := userQuery.FindStringSubmatch(b.Text); {
			case b.Type == "tool_result", b.FunctionResponse != nil:
				c.results++
			case taskEnded.MatchString(b.Text):
				c.woken = true
			case query != nil:
				c = conversation{prompts: append(c.prompts, query[1])}
			case b.Text != "" && !injected.MatchString(b.Text):
				c = conversation{prompts: append(c.prompts, b.Text)}
			}
		}
	}
	return c
}

// endsInReminder does not count one with which the CLI wakes itself.
func (r request) endsInReminder() bool {
	if len(r.Messages) == 0 {
		return false
	}
	last := r.Messages[len(r.Messages)-1].Content
	return len(last) > 0 && strings.HasPrefix(last[0].Text, "<system-reminder>") && !taskEnded.MatchString(last[0].Text)
}

func (r request) text() string {
	var all strings.Builder
	for _, m := range slices.Concat(r.Messages, r.Input, r.Contents) {
		for _, b := range slices.Concat(m.Content, m.Parts) {
			all.WriteString(b.Text + "\n")
		}
	}
	return all.String()
}
