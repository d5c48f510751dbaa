package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// transcript is the path of claude's, or "" for a stand-in that keeps none.
type transcript string

func argumentAfter(flag string) string {
	if i := slices.Index(os.Args, flag); i >= 0 && i+1 < len(os.Args) {
		return os.Args[i+1]
	}
	return ""
}

func openTranscript(name string) transcript {
	if name != "claude" || os.Getenv("STANDIN_TRANSCRIPT") == "" {
		return ""
	}
	dir, err := syscall.Getwd()
	check(err)
	project := filepath.Join(os.Getenv("HOME"), ".claude", "projects", regexp.MustCompile(`[^A-Za-z0-9]`).ReplaceAllString(dir, "-"))
	check(os.MkdirAll(project, 0o700))
	return transcript(filepath.Join(project, cmp.Or(argumentAfter("--session-id"), argumentAfter("--resume"))+".jsonl"))
}

// write adds a line with these fields, in which TEXT stands for the text.
func (t transcript) write(fields, text string) {
	quoted, _ := json.Marshal(text)
	stamp := time.Now().UTC().Format(time.RFC3339Nano)
	appendTo(string(t), `{"timestamp":"`+stamp+`",`+strings.Replace(fields, "TEXT", string(quoted), 1)+"}\n")
}

// turn obeys a prompt. The reply is "re: " and the prompt, and takes 10 tokens in, 5 cached and 2 out.
func (t transcript) turn(a agent, prompt string) {
	if t == "" || strings.HasPrefix(prompt, "/") {
		a.obey(prompt)
		return
	}
	const failure = `"type":"assistant","isApiErrorMessage":true,"message":{"content":TEXT}`
	a.draw("busy", a.look.working)
	t.write(`"type":"user","message":{"content":TEXT}`, prompt)
	reply := func() {
		const usage = `{"input_tokens":10,"cache_read_input_tokens":5,"output_tokens":2}`
		t.write(`"type":"assistant","message":{"content":TEXT,"usage":`+usage+`}`, "re: "+prompt)
	}
	switch verb, rest, _ := strings.Cut(prompt, " "); verb {
	case "vanish":
		return
	case "fail":
		t.write(failure, rest)
	case "limit":
		wait, err := time.ParseDuration(rest)
		check(err)
		t.write(fmt.Sprintf(`%s,"error":"rate_limit","quotaLimits":{"resetsAt":%d}`, failure, time.Now().Add(wait).Unix()), "limit reached")
	case "hold":
		for _, err := os.Stat(rest); err != nil; _, err = os.Stat(rest) {
			time.Sleep(10 * time.Millisecond)
		}
		reply()
	default:
		a.obey(prompt)
		reply()
	}
	t.write(`"type":"system","subtype":"turn_duration"`, "")
}
