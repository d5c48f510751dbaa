package membrane

import (
	"reflect"
	"testing"
	"time"
)

func TestRulesGiveSeveralEventsToARecord(t *testing.T) {
	type is = map[string]string
	parse := Transcript{Time: "at", Rules: []EventRule{
		{Event: Prompted, When: is{"role": "user"}, Unless: is{"parts.0.text": "<.*"}, Text: "parts.#.text"},
		{Event: Replied, When: is{"role": "model|bot", "text": ".+"}, Text: "text"},
		{Event: Spent, When: is{"n": ".+"}, ID: "id", Input: "n.in - n.hit", Cached: "n.hit", Output: "n.out + n.thought + n.none"},
		{Event: Finished, When: is{"role": "bot", "calls": ""}},
		{Event: Limited, When: is{"error.code": "429"}, ResetsAt: "error.until"},
	}}.Parser()
	at := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for record, want := range map[string][]Event{
		`{"role":"user","parts":[{"text":"a"},{"text":"b"}],"at":"2030-01-01T00:00:00Z"}`: {{Kind: Prompted, Text: "ab", At: at}},
		`{"role":"user","parts":[{"text":"<context>\nx"}]}`:                               nil,
		`{"role":"superuser"}`:                  nil,
		`{"role":"user","parts":[{"text":"torn`: nil,
		`{"role":"bot","calls":[{"name":"x"}]}`: nil,
		`{"role":"bot","text":"hi","calls":[],"id":7,"n":{"in":9,"hit":4,"out":1,"thought":2}}`: {
			{Kind: Replied, Text: "hi"}, {Kind: Spent, ID: "7", Usage: Usage{Input: 5, Cached: 4, Output: 3}}, {Kind: Finished},
		},
		`{"error":{"code":429,"until":1893456000},"at":1893456000000}`: {{Kind: Limited, ResetsAt: at, At: at}},
	} {
		if got := parse([]byte(record)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", record, got, want)
		}
	}
}
