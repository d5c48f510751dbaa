package membrane

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// A JSON path in a Spec is one of gjson's: https://github.com/tidwall/gjson/blob/master/SYNTAX.md

// textAt returns the value at a path. A list gives its values one after the other, and an empty path gives "".
func textAt(record gjson.Result, path string) string {
	if path == "" {
		return ""
	}
	return textOf(record.Get(path))
}

func textOf(value gjson.Result) string {
	if !value.IsArray() {
		return value.String()
	}
	var text strings.Builder
	for _, element := range value.Array() {
		text.WriteString(textOf(element))
	}
	return text.String()
}

// timeAt reads RFC 3339, or seconds or milliseconds since 1970. It is zero if there is none.
func timeAt(record gjson.Result, path string) time.Time {
	const firstMillisecond = 1e11 // as seconds, that is after the year 5000
	if path == "" {
		return time.Time{}
	}
	switch value := record.Get(path); {
	case value.Type != gjson.Number:
		return value.Time()
	case value.Num >= firstMillisecond:
		return time.UnixMilli(value.Int()).UTC()
	case value.Num > 0:
		return time.UnixMilli(int64(value.Num * 1000)).UTC()
	}
	return time.Time{}
}

// sumAt adds up paths that have " + " or " - " between them.
func sumAt(record gjson.Result, sum string) (total float64) {
	if sum == "" {
		return 0
	}
	for part := range strings.SplitSeq(sum, " + ") {
		for i, path := range strings.Split(part, " - ") {
			if i == 0 {
				total += record.Get(path).Float()
			} else {
				total -= record.Get(path).Float()
			}
		}
	}
	return total
}

var patterns sync.Map // of *regexp.Regexp, by source

// compiled is for a pattern that Validate has checked.
func compiled(source string) *regexp.Regexp {
	known, ok := patterns.Load(source)
	if !ok {
		known, _ = patterns.LoadOrStore(source, regexp.MustCompile(source))
	}
	return known.(*regexp.Regexp)
}

// Report is what a hook's payload says.
type Report struct {
	Conversation, Transcript string
	Prompted, Left           bool
	Status, Detail           string
}

// Read returns what a payload says. That is nothing, if it is one to ignore.
func (f HookFields) Read(payload []byte) (Report, error) {
	if !gjson.ValidBytes(payload) {
		return Report{}, errors.New("the hook was not given JSON")
	}
	record := gjson.ParseBytes(payload)
	if textAt(record, f.Ignore) != "" {
		return Report{}, nil
	}
	return Report{
		Conversation: textAt(record, cmp.Or(f.Conversation, "session_id")),
		Transcript:   textAt(record, cmp.Or(f.Transcript, "transcript_path")),
		Prompted:     textAt(record, cmp.Or(f.Prompt, "prompt")) != "",
		Left:         textAt(record, f.Left) != "",
		Status:       textAt(record, f.Status),
		Detail:       textAt(record, f.Detail),
	}, nil
}
