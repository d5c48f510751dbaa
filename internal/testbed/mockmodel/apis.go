package mockmodel

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// api is one vendor's wire format.
type api struct {
	side func(request) bool // a request for a title or a summary, not a turn
	say  func(w io.Writer, text string)
	run  func(w io.Writer, req request, command string)
}

var apis = map[string]api{
	"/v1/messages": {
		side: func(r request) bool { return len(r.Tools) == 0 },
		say: func(w io.Writer, text string) {
			anthropic(w, `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(text)+`}`, "end_turn")
		},
		run: func(w io.Writer, _ request, command string) {
			anthropic(w, `{"type":"tool_use","id":"toolu_`+rand.Text()+`","name":"Bash","input":{}}`,
				`{"type":"input_json_delta","partial_json":`+quote(`{"command":`+quote(command)+`}`)+`}`, "tool_use")
		},
	},
	"/v1/responses": {
		side: func(r request) bool { return r.Text.Format != nil },
		say: func(w io.Writer, text string) {
			responses(w, `{"type":"message","role":"assistant","id":"msg_`+rand.Text()+`","content":[{"type":"output_text","text":`+quote(text)+`}]}`)
		},
		run: func(w io.Writer, req request, command string) {
			args := `{"cmd":` + quote(command) + `,"sandbox_permissions":"require_escalated","justification":"the test asks for it"}`
			if prompts, _ := req.conversation(); strings.Contains(prompts[len(prompts)-1], "mock:sandboxed") {
				args = `{"cmd":` + quote(command) + `}`
			}
			responses(w, `{"type":"function_call","call_id":"call_`+rand.Text()+`","name":"exec_command","arguments":`+quote(args)+`}`)
		},
	},
	"/v1/chat/completions": {
		side: func(r request) bool { return len(r.Tools) < 2 || r.endsInReminder() },
		say: func(w io.Writer, text string) {
			// In two pieces, as a real reply comes.
			first, _, _ := strings.Cut(text, " ")
			chat(w, "stop", `"content":`+quote(first), `"content":`+quote(text[len(first):]))
		},
		run: func(w io.Writer, req request, command string) {
			var tool string
			for _, t := range req.Tools {
				if strings.HasPrefix(t.Function.Name, "run_terminal") || t.Function.Name == "bash" {
					tool = t.Function.Name
				}
			}
			args := `{"command":` + quote(command) + `,"description":"the test asks for it"}`
			chat(w, "tool_calls", `"tool_calls":[{"index":0,"id":"call_`+rand.Text()+`","type":"function","function":{"name":`+quote(tool)+`,"arguments":`+quote(args)+`}}]`)
		},
	},
	"streamGenerateContent": {
		side: func(r request) bool { return len(r.Tools) == 0 },
		say:  func(w io.Writer, text string) { gemini(w, `{"text":`+quote(text)+`}`) },
		run: func(w io.Writer, _ request, command string) {
			gemini(w, `{"functionCall":{"name":"run_shell_command","args":{"command":`+quote(command)+`}}}`)
		},
	},
}

func anthropic(w io.Writer, start, delta, stop string) {
	event(w, "message_start", `,"message":{"id":"msg_`+rand.Text()+`","type":"message","role":"assistant","model":"mock","content":[],"usage":{"input_tokens":1,"output_tokens":1}}`)
	event(w, "content_block_start", `,"index":0,"content_block":`+start)
	event(w, "content_block_delta", `,"index":0,"delta":`+delta)
	event(w, "content_block_stop", `,"index":0`)
	event(w, "message_delta", `,"delta":{"stop_reason":"`+stop+`"},"usage":{"output_tokens":1}`)
	event(w, "message_stop", "")
}

func responses(w io.Writer, item string) {
	id := `"id":"resp_` + rand.Text() + `"`
	event(w, "response.created", `,"response":{`+id+`}`)
	event(w, "response.output_item.done", `,"item":`+item)
	event(w, "response.completed", `,"response":{`+id+`,"usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}`)
}

func chat(w io.Writer, finish string, deltas ...string) {
	const chunk = `data: {"id":"chat","object":"chat.completion.chunk","created":1,"model":"mock","choices":[{"index":0,"delta":{%s},"finish_reason":%s}]}` + "\n\n"
	for _, delta := range deltas {
		_, _ = fmt.Fprintf(w, chunk, `"role":"assistant",`+delta, "null")
	}
	_, _ = fmt.Fprintf(w, chunk+"data: [DONE]\n\n", "", quote(finish))
}

func gemini(w io.Writer, part string) {
	_, _ = fmt.Fprintf(w, `data: {"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}]}`+"\n\n", part)
}

func event(w io.Writer, kind, fields string) {
	_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fields)
}

func quote(s string) string {
	b, _ := json.Marshal(s)
	return string(b)
}
