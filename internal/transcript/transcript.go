// Package transcript answers questions about a conversation from the events that its membrane reads.
package transcript

import (
	"iter"
	"os"
	"slices"

	"github.com/spawn/spawn/membrane"
)

// Reader is the part of a membrane that parses transcripts.
type Reader interface {
	Read(path string, from int64) (membrane.Page, error)
}

// Size is that of a transcript, or 0 if there is none yet.
func Size(path string) int64 {
	size, _ := sizeOf(path)
	return size
}

func sizeOf(path string) (size int64, exists bool) {
	if path == "" {
		return 0, false
	}
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return 0, false
	}
	return info.Size(), true
}

// IsFolder is true of what a membrane that read no transcripts may have given as one, to show that a conversation exists.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Cursor is a place in a transcript.
type Cursor struct {
	Path   string // empty until there is one
	Offset int64
}

// AtEnd returns a cursor for what is written from now on.
func AtEnd(path string) Cursor { return Cursor{Path: path, Offset: Size(path)} }

// Read returns the events since the last call. If path is not the cursor's, the agent has
// moved to another conversation, and all of that is new.
func (c *Cursor) Read(r Reader, path string) ([]membrane.Event, error) {
	if c.Path != "" && c.Path != path {
		c.Offset = 0
	}
	c.Path = path
	var found []membrane.Event
	for event, err := range c.events(r) {
		if err != nil {
			return found, err
		}
		found = append(found, event)
	}
	return found, nil
}

// events yields those up to the end, a page at a time, and moves the cursor along.
func (c *Cursor) events(r Reader) iter.Seq2[membrane.Event, error] {
	return func(yield func(membrane.Event, error) bool) {
		for c.Path != "" {
			page, err := r.Read(c.Path, c.Offset)
			if err != nil {
				yield(membrane.Event{}, err)
				return
			}
			if page.Next <= c.Offset {
				return
			}
			c.Offset = page.Next
			for _, event := range page.Events {
				if !yield(event, nil) {
					return
				}
			}
		}
	}
}

// Has reports whether an event of one of these kinds follows the cursor. It reads no further than the first.
func Has(r Reader, from Cursor, kinds ...membrane.EventKind) bool {
	for event := range from.events(r) {
		if slices.Contains(kinds, event.Kind) {
			return true
		}
	}
	return false
}

// LastPermissions returns the agent's permissions as its transcript last gave them, or "".
func LastPermissions(r Reader, path string) (string, error) {
	return searchTail(r, path, func(events []membrane.Event) (permissions string, settled bool) {
		prompts := 0
		for _, event := range events {
			switch event.Kind {
			case membrane.Switched:
				permissions = event.Text
			case membrane.Prompted:
				prompts++
			}
		}
		return permissions, permissions != "" || prompts > 1 // a whole turn without any: this CLI writes none
	})
}

// searchTail offers search ever longer tails of a transcript, until it is satisfied or has had the whole.
func searchTail(r Reader, path string, search func([]membrane.Event) (found string, satisfied bool)) (string, error) {
	size := Size(path)
	for tail := int64(256 << 10); ; tail *= 4 {
		cursor := Cursor{Path: path, Offset: max(size-tail, 0)}
		events, err := cursor.Read(r, path)
		if err != nil {
			return "", err
		}
		if found, satisfied := search(events); satisfied || tail >= size {
			return found, nil
		}
	}
}
