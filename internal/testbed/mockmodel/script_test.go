package mockmodel

import (
	"slices"
	"testing"
	"time"
)

func TestAScriptInAToolsArgumentsIsLeftForTheSubAgent(t *testing.T) {
	s := parseScript(`mock:tool=team.spawn {"message": "mock:fail mock:tool=x {}"} mock:tool=list mock:sleep=1.5s mock:say=done`)
	want := []toolCall{{"team", "spawn", `{"message": "mock:fail mock:tool=x {}"}`}, {"", "list", "{}"}}
	if !slices.Equal(s.calls, want) || s.fail || s.sleep != 1500*time.Millisecond || s.reply != "done" {
		t.Errorf("got %+v", s)
	}
}
