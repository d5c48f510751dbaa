package codex

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/spawn/spawn/membrane"
)

// failure is why codex gave up on a turn.
type failure struct {
	Message string
	Info    string `json:"codex_error_info"`
}

// window is one of the periods over which usage is limited.
type window struct {
	UsedPercent float64 `json:"used_percent"`
	ResetsAt    int64   `json:"resets_at"`
}

func (f failure) event(at time.Time, earlier membrane.Earlier) membrane.Event {
	if f.Info == "usage_limit_exceeded" {
		return membrane.Event{Kind: membrane.Limited, Text: f.text(), ResetsAt: f.resetsAt(at, earlier)}
	}
	return membrane.Event{Kind: membrane.Failed, Text: f.text()}
}

// text is the message in the API's answer, where codex has passed on the whole of that.
func (f failure) text() string {
	var body struct {
		Error           struct{ Message string }
		Message, Detail string
	}
	membrane.DecodeLine([]byte(f.Message), &body)
	return cmp.Or(body.Error.Message, body.Message, body.Detail, f.Message)
}

// resetsAt prefers the API's headers, which give the second. Without them the time is only in the message.
func (f failure) resetsAt(at time.Time, earlier membrane.Earlier) time.Time {
	zone := at.Local().Location()
	for e := range turnSoFar(earlier) {
		var latest int64
		for _, w := range []window{e.Payload.RateLimits.Primary, e.Payload.RateLimits.Secondary} {
			if w.UsedPercent >= 100 {
				latest = max(latest, w.ResetsAt)
			}
		}
		if latest >= at.Unix() {
			return time.Unix(latest, 0).UTC()
		}
		if e.Type == "turn_context" {
			if named, err := time.LoadLocation(cmp.Or(e.Payload.Timezone, "Local")); err == nil {
				zone = named
			}
			break
		}
	}
	return timeInMessage(f.Message, at.In(zone))
}

// timeInMessage returns the end of the minute in "try again at 4:59 PM." or "at Jan 3rd, 2027 4:59 PM.", or the zero time.
func timeInMessage(message string, now time.Time) time.Time {
	found := regexp.MustCompile(`(?i)try again at (?:(\w+ \d+)\w\w(, \d+) )?(\d+:\d+ [AP]M)`).FindStringSubmatch(message)
	if found == nil {
		return time.Time{}
	}
	const dateLayout = "Jan 2, 2006"
	date := cmp.Or(found[1]+found[2], now.Format(dateLayout))
	minute, err := time.ParseInLocation(dateLayout+" 3:04 PM", date+" "+strings.ToUpper(found[3]), now.Location())
	if err != nil {
		return time.Time{}
	}
	return minute.Add(time.Minute).UTC()
}
