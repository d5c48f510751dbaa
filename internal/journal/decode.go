package journal

import (
	"bytes"
	"encoding/json"
)

// Decode returns the events in lines. A line that is torn, or is not an event, is left out.
func Decode(lines []byte) []Event {
	var events []Event
	for line := range bytes.Lines(lines) {
		if event, ok := decodeLine(line); ok {
			events = append(events, event)
		}
	}
	return events
}

func decodeLine(line []byte) (event Event, ok bool) {
	if len(line) < len("{}") {
		return event, false
	}
	err := json.Unmarshal(line, &event)
	return event, err == nil && event.Kind != "" && !event.Time.IsZero()
}
