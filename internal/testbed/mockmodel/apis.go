package mockmodel

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// api is one vendor's wire format.
type api struct {
	side   func(request) bool             // a request for a title or a summary, not a turn
	run    func(request, script) toolCall // the call that runs the script's command
	answer func(http.ResponseWriter, request, answer)
	limit  func(w http.ResponseWriter, resets time.Time)
}

// answer is a text or a tool call.
type answer struct {
	text  string
	call  *toolCall
	usage Usage
	cut   bool // the connection breaks after the text
}

var apis = map[string]api{
	"/v1/messages": {
		side: func(r request) bool { return len(r.Tools) == 0 },
		run: func(_ request, s script) toolCall {
			return toolCall{name: "Bash", arguments: `{"command":` + quote(s.command) + `}`}
		},
		answer: anthropic,
		limit: func(w http.ResponseWriter, resets time.Time) {
			w.Header().Set("anthropic-ratelimit-unified-status", "rejected")
			w.Header().Set("anthropic-ratelimit-unified-representative-claim", "five_hour")
			w.Header().Set("anthropic-ratelimit-unified-reset", unix(resets))
			w.Header().Set("x-should-retry", "false")
			refuse(w, http.StatusTooManyRequests, `{"type":"error","error":{"type":"rate_limit_error","message":"mock usage limit"}}`)
		},
	},
	"/v1/responses": {
		side: func(r request) bool { return r.Text.Format != nil },
		run: func(_ request, s script) toolCall {
			escalation := `,"sandbox_permissions":"require_escalated","justification":"the test asks for it"`
			if s.sandboxed {
				escalation = ""
			}
			return toolCall{name: "exec_command", arguments: `{"cmd":` + quote(s.command) + escalation + `}`}
		},
		answer: responses,
		limit: func(w http.ResponseWriter, resets time.Time) {
			w.Header().Set("x-codex-primary-used-percent", "100")
			w.Header().Set("x-codex-primary-window-minutes", "300")
			w.Header().Set("x-codex-primary-reset-at", unix(resets))
			refuse(w, http.StatusTooManyRequests, `{"error":{"type":"usage_limit_reached","message":"mock usage limit","plan_type":"plus","resets_at":`+unix(resets)+`}}`)
		},
	},
	"/v1/chat/completions": {
		side: func(r request) bool { return len(r.Tools) < 2 || r.endsInReminder() },
		run: func(r request, s script) toolCall {
			call := toolCall{arguments: `{"command":` + quote(s.command) + `,"description":"the test asks for it"}`}
			for _, t := range r.Tools {
				if strings.HasPrefix(t.Function.Name, "run_terminal") || t.Function.Name == "bash" {
					call.name = t.Function.Name
				}
			}
			return call
		},
		answer: chat,
		limit: func(w http.ResponseWriter, resets time.Time) {
			w.Header().Set("Retry-After", strconv.Itoa(int(time.Until(resets).Seconds())+1))
			w.Header().Set("x-should-retry", "false")
			refuse(w, http.StatusTooManyRequests, `{"error":{"type":"rate_limit_error","code":"rate_limit_exceeded","message":"mock usage limit"}}`)
		},
	},
	"streamGenerateContent": {
		side: func(r request) bool { return len(r.Tools) == 0 },
		run: func(_ request, s script) toolCall {
			return toolCall{name: "run_shell_command", arguments: `{"command":` + quote(s.command) + `}`}
		},
		answer: gemini,
		limit: func(w http.ResponseWriter, resets time.Time) {
			retry := fmt.Sprintf(`{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"%.0fs"}`, time.Until(resets).Seconds())
			refuse(w, http.StatusTooManyRequests, `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"mock usage limit","details":[`+retry+`]}}`)
		},
	},
	// gemini asks for a summary with this.
	"generateContent": {
		side: func(request) bool { return true },
		answer: func(w http.ResponseWriter, _ request, a answer) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"candidates":[{"content":{"role":"model","parts":[{"text":%s}]},"finishReason":"STOP"}]}`, quote(a.text))
		},
	},
}

func anthropic(w http.ResponseWriter, req request, a answer) {
	// Some of the input is written to the cache, which this API counts apart.
	created := a.usage.Input / 4
	input := fmt.Sprintf(`"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d`, a.usage.Input-created, created, a.usage.Cached)
	output := fmt.Sprintf(`"output_tokens":%d`, a.usage.Output)
	message := `"id":"msg_` + rand.Text() + `","type":"message","role":"assistant","model":"mock"`
	start, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(a.text)+`}`, "end_turn"
	whole := `{"type":"text","text":` + quote(a.text) + `}`
	if a.call != nil {
		use := `"type":"tool_use","id":"toolu_` + rand.Text() + `","name":` + quote(a.call.name)
		start, delta, stop = `{`+use+`,"input":{}}`, `{"type":"input_json_delta","partial_json":`+quote(a.call.arguments)+`}`, "tool_use"
		whole = `{` + use + `,"input":` + a.call.arguments + `}`
	}
	if !req.Stream { // how claude asks again after a broken stream
		a.breakIfCut(w)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{%s,"content":[%s],"stop_reason":%q,"usage":{%s,%s}}`, message, whole, stop, input, output)
		return
	}
	event(w, "message_start", `,"message":{`+message+`,"content":[],"usage":{`+input+`,"output_tokens":0}}`)
	event(w, "content_block_start", `,"index":0,"content_block":`+start)
	event(w, "content_block_delta", `,"index":0,"delta":`+delta)
	a.breakIfCut(w)
	event(w, "content_block_stop", `,"index":0`)
	event(w, "message_delta", `,"delta":{"stop_reason":"`+stop+`"},"usage":{`+output+`}`)
	event(w, "message_stop", "")
}

func responses(w http.ResponseWriter, _ request, a answer) {
	item := `"type":"message","role":"assistant","id":"msg_` + rand.Text() + `","content":[{"type":"output_text","text":` + quote(a.text) + `}]`
	if a.call != nil {
		item = `"type":"function_call","call_id":"call_` + rand.Text() + `","name":` + quote(a.call.name) + `,"arguments":` + quote(a.call.arguments)
		if a.call.namespace != "" {
			item += `,"namespace":` + quote(a.call.namespace)
		}
	}
	id := `"id":"resp_` + rand.Text() + `"`
	input := a.usage.Input + a.usage.Cached
	event(w, "response.created", `,"response":{`+id+`}`)
	event(w, "response.output_item.done", `,"item":{`+item+`}`)
	a.breakIfCut(w)
	event(w, "response.completed", fmt.Sprintf(`,"response":{%s,"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"total_tokens":%d}}`,
		id, input, a.usage.Cached, a.usage.Output, input+a.usage.Output))
}

func chat(w http.ResponseWriter, _ request, a answer) {
	const chunk = `data: {"id":"chat","object":"chat.completion.chunk","created":1,"model":"mock","choices":[{"index":0,"delta":{%s},"finish_reason":%s}]%s}` + "\n\n"
	// In two pieces, as a real reply comes.
	first, _, _ := strings.Cut(a.text, " ")
	deltas, finish := []string{`"content":` + quote(first), `"content":` + quote(a.text[len(first):])}, "stop"
	if a.call != nil {
		function := `{"name":` + quote(a.call.name) + `,"arguments":` + quote(a.call.arguments) + `}`
		deltas, finish = []string{`"tool_calls":[{"index":0,"id":"call_` + rand.Text() + `","type":"function","function":` + function + `}]`}, "tool_calls"
	}
	for _, delta := range deltas {
		_, _ = fmt.Fprintf(w, chunk, `"role":"assistant",`+delta, "null", "")
	}
	a.breakIfCut(w)
	input := a.usage.Input + a.usage.Cached
	usage := fmt.Sprintf(`,"usage":{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens":%d,"total_tokens":%d}`,
		input, a.usage.Cached, a.usage.Output, input+a.usage.Output)
	_, _ = fmt.Fprintf(w, chunk+"data: [DONE]\n\n", "", quote(finish), usage)
}

func gemini(w http.ResponseWriter, _ request, a answer) {
	const chunk = `data: {"candidates":[{"content":{"role":"model","parts":[%s]}%s}]%s}` + "\n\n"
	part := `{"text":` + quote(a.text) + `}`
	if a.call != nil {
		part = `{"functionCall":{"name":` + quote(a.call.name) + `,"args":` + a.call.arguments + `}}`
	}
	if a.cut {
		_, _ = fmt.Fprintf(w, chunk, part, "", "")
	}
	a.breakIfCut(w)
	input := a.usage.Input + a.usage.Cached
	usage := fmt.Sprintf(`,"usageMetadata":{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}`,
		input, a.usage.Cached, a.usage.Output, input+a.usage.Output)
	_, _ = fmt.Fprintf(w, chunk, part, `,"finishReason":"STOP"`, usage)
}

// breakIfCut sends what has been written and drops the connection. It then does not return.
func (a answer) breakIfCut(w http.ResponseWriter) {
	if a.cut {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}

func refuse(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func event(w io.Writer, kind, fields string) {
	_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fields)
}

func unix(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) }

func quote(s string) string {
	b, _ := json.Marshal(s)
	return string(b)
}
