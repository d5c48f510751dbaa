package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// checkFollowed refuses if the run may have changed its conversation while the one hook that would have said so was silent.
func (p Planner) checkFollowed(c Choice, last record.Record) error {
	if !c.Provider.Spec.Hook.Sole || last.Conversation.Transcript == "" {
		return nil
	}
	if last.Run.Heard && isGone(p.Store.MissedFile(last.Name, last.Run.Mark)) {
		return nil
	}
	later := laterSiblings(last.Conversation.Transcript, p.pastRun(last))
	if len(later) == 0 {
		return nil
	}
	records, _, err := p.Store.All()
	for _, r := range records {
		later = slices.DeleteFunc(later, func(path string) bool { return path == r.Conversation.Transcript })
	}
	if err != nil || len(later) == 0 {
		return err
	}
	return fault.New(fault.Usage, "%s's hook did not report, so %s may have moved from conversation %s to the one in %s; "+
		"to choose, put `session_id: ID` in a cell for it; `spawn restart %[2]s --fresh` starts a new one", c.Settings.Provider, c.Name, last.Conversation.ID, strings.Join(later, " or "))
}

// laterSiblings returns the transcripts beside this one that were written during the run, and after it was.
func laterSiblings(transcript string, run membrane.Run) (later []string) {
	own, err := os.Stat(transcript)
	if err != nil {
		return nil // the launch refuses for that
	}
	for path := range membrane.FindFiles(filepath.Dir(transcript), "*"+filepath.Ext(transcript)) {
		info, err := os.Stat(path)
		if err == nil && info.ModTime().After(own.ModTime()) && info.ModTime().After(run.Started) && !info.ModTime().After(run.Ended) {
			later = append(later, path)
		}
	}
	return later
}
