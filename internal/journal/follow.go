package journal

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// Position is how much of each file a follower has read. It holds no time, so no change of the clock can hide an event from it.
type Position struct {
	Read map[hour]int64 `json:"read"`
}

// Follow returns the events that were written after a position, oldest first, and the next position.
// With no position it is Read. With one it ignores f.Since, since an event that is noticed late is still news.
func (j Journal) Follow(f Filter, from *Position) (events []Event, next *Position, err error) {
	hours, err := j.hours(time.Time{})
	if err != nil {
		return nil, nil, err
	}
	var read map[hour]int64
	if from != nil {
		read, f.Since = from.Read, time.Time{}
	}
	next = &Position{Read: make(map[hour]int64, len(hours))}
	for _, h := range hours {
		info, err := os.Stat(j.path(h))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		offset := read[h]
		if offset == info.Size() || h.endsBefore(f.Since) {
			next.Read[h] = info.Size()
			continue
		}
		if offset > info.Size() {
			offset = 0 // somebody deleted the file, and this is a new one
		}
		next.Read[h], err = j.scanHour(h, offset, f, func(e Event) { events = append(events, e) })
		if err != nil {
			return nil, nil, err
		}
	}
	Sort(events)
	return events, next, nil
}
