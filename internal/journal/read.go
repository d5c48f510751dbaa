package journal

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

// Filter picks events.
type Filter struct {
	Names []string  // empty for every agent, and for events about none
	Since time.Time // zero for all that are kept
}

func (f Filter) wants(e Event) bool {
	return !e.Time.Before(f.Since) && (len(f.Names) == 0 || slices.Contains(f.Names, e.Name))
}

// mayWant spares the decoding of most other agents' lines. No name has a character that JSON escapes.
func (f Filter) mayWant(line []byte) bool {
	return len(f.Names) == 0 || slices.ContainsFunc(f.Names, func(name string) bool { return bytes.Contains(line, []byte(`"`+name+`"`)) })
}

// Read returns events, oldest first.
func (j Journal) Read(f Filter) (events []Event, err error) {
	err = j.Scan(f, func(e Event) { events = append(events, e) })
	Sort(events)
	return events, err
}

// Sort puts events in the order of their times. Those of one instant stay as they were.
func Sort(events []Event) {
	slices.SortStableFunc(events, func(a, b Event) int { return a.Time.Compare(b.Time) })
}

// Scan visits events in the order in which they were written, and keeps none.
func (j Journal) Scan(f Filter, visit func(Event)) error {
	hours, err := j.hours(f.Since)
	if err != nil {
		return err
	}
	for _, h := range hours {
		if _, err := j.scanHour(h, 0, f, visit); err != nil {
			return err
		}
	}
	return nil
}

// Mentions reports whether any event that is kept has this name.
func (j Journal) Mentions(name string) (found bool, err error) {
	hours, err := j.hours(time.Time{})
	for _, h := range slices.Backward(hours) {
		if found || err != nil {
			break
		}
		_, err = j.scanHour(h, 0, Filter{Names: []string{name}}, func(Event) { found = true })
	}
	return found, err
}

// scanHour reads a file from an offset, and returns the offset to go on from. That is before a last line which may still be being written.
func (j Journal) scanHour(h hour, offset int64, f Filter, visit func(Event)) (int64, error) {
	file, err := os.Open(j.path(h))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil // it has just passed its retention
	} else if err != nil {
		return offset, err
	}
	defer file.Close()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return offset, err
	}
	for reader := bufio.NewReaderSize(file, 64<<10); ; {
		line, err := reader.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return offset, err
		}
		var event Event
		var whole bool
		if f.mayWant(line) {
			event, whole = decodeLine(line)
		}
		if whole && f.wants(event) {
			visit(event)
		}
		if whole || err == nil {
			offset += int64(len(line))
		}
		if err != nil {
			return offset, nil
		}
	}
}
