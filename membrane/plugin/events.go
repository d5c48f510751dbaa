package plugin

import (
	"slices"
	"time"

	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/plugin/internal/wire"
)

// Read calls the plugin's.
func (b bound) Read(path string, from int64) (membrane.Page, error) {
	page, placed, err := b.readPage(path, from)
	if err == nil && !placed {
		err = placeLastPrompt(page, from, func(from int64) (membrane.Page, error) {
			probed, _, err := b.readPage(path, from)
			return probed, err
		})
	}
	return page, err
}

// readPage also reports whether the plugin gave offsets. If it did not, each event has the page's own.
func (b bound) readPage(path string, from int64) (_ membrane.Page, placed bool, _ error) {
	sent, err := call(b, callTimeout, wire.MembraneClient.Read, &wire.Cursor{Path: []byte(path), From: from})
	page := membrane.Page{Next: max(sent.Next, from)}
	for _, event := range sent.Events {
		page.Events = append(page.Events, eventFromWire(event, from))
		placed = placed || event.Offset != nil
	}
	return page, placed, err
}

// placeLastPrompt gives the latest turn of a page that has several an offset of its own, so that a read from there
// does not find an earlier turn's reply. It searches for a place from which just that turn's events are read.
func placeLastPrompt(page membrane.Page, from int64, read func(from int64) (membrane.Page, error)) error {
	isPrompt := func(e membrane.Event) bool { return e.Kind == membrane.Prompted }
	last := len(page.Events) - 1
	for last >= 0 && !isPrompt(page.Events[last]) {
		last--
	}
	if last < 0 || !slices.ContainsFunc(page.Events[:last], isPrompt) {
		return nil
	}
	turn := page.Events[last:]
	for low, high := from, page.Next; high-low > 1; {
		middle := low + (high-low)/2
		probed, err := read(middle)
		switch {
		case err != nil:
			return err
		case probed.Next > page.Next: // it has read other events too, so the counts say nothing
			return nil
		case len(probed.Events) > len(turn):
			low = middle
		case len(probed.Events) < len(turn):
			high = middle
		default:
			for i := range turn {
				turn[i].Offset = middle
			}
			return nil
		}
	}
	return nil
}

func eventToWire(e membrane.Event, from int64) *wire.Page_Event {
	sent := &wire.Page_Event{
		Kind: string(e.Kind), Text: []byte(e.Text), Id: []byte(e.ID), Count: int64(e.Count),
		AtUnixMicro: timeToWire(e.At), ResetsAtUnixMicro: timeToWire(e.ResetsAt),
	}
	// A Read that is not built on ReadEvents may leave them all at 0.
	if e.Offset > 0 && e.Offset >= from {
		sent.Offset = &e.Offset
	}
	if u := e.Usage; u != (membrane.Usage{}) {
		sent.Usage = &wire.Usage{Input: u.Input, Cached: u.Cached, Output: u.Output, CostUsd: u.CostUSD}
	}
	return sent
}

func eventFromWire(e *wire.Page_Event, from int64) membrane.Event {
	u := e.GetUsage()
	return membrane.Event{
		Kind: membrane.EventKind(e.Kind), Text: string(e.Text), ID: string(e.Id), Count: int(e.Count), Offset: max(e.GetOffset(), from),
		At: timeFromWire(e.AtUnixMicro), ResetsAt: timeFromWire(e.ResetsAtUnixMicro),
		Usage: membrane.Usage{Input: u.GetInput(), Cached: u.GetCached(), Output: u.GetOutput(), CostUSD: u.GetCostUsd()},
	}
}

func timeToWire(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

func timeFromWire(unixMicro int64) time.Time {
	if unixMicro == 0 {
		return time.Time{}
	}
	return time.UnixMicro(unixMicro).UTC()
}
