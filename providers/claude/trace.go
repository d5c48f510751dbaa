package claude

import (
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spawn/spawn/membrane"
)

// stamp is what a transcript's line says of who wrote it, and when.
type stamp struct {
	Timestamp time.Time `json:"timestamp"`
	// Launch is on a turn's lines, and is the conversation that their process began in, whatever it is in now.
	Launch string `json:"session_id"`
	Agent  string `json:"agentName"`
}

// Trace reads the two ends of each transcript in the project's folder that has changed since the run began.
func (Claude) Trace(run membrane.Run) ([]membrane.Visit, error) {
	project, _ := projectFolder(run.Dir)
	folder := membrane.FindFile(run.Home, "projects/"+project)
	if folder == "" {
		return nil, nil
	}
	entries, err := membrane.ListFolder(folder)
	if err != nil {
		return nil, err
	}
	// The record may not go back as far as the launch.
	if known, _ := nearestTurn(membrane.LinesBackward(filepath.Join(folder, run.Conversation+".jsonl"))); known.Timestamp.After(run.Started) {
		run.Earlier = slices.Concat(run.Earlier, []string{known.Launch})
	}
	var visits []membrane.Visit
	for _, entry := range entries {
		id, isTranscript := strings.CutSuffix(entry.Name(), ".jsonl")
		if !isTranscript {
			continue
		}
		if info, err := entry.Info(); err != nil || info.ModTime().Before(run.Started) {
			continue
		}
		visit, err := visitOf(run, id, filepath.Join(folder, entry.Name()))
		if err != nil && !errors.Is(err, fs.ErrPermission) { // the run could read its own
			return nil, err
		}
		if visit.Certainty != "" {
			visits = append(visits, visit)
		}
	}
	return visits, nil
}

// visitOf returns no certainty for a transcript that is not the run's.
func visitOf(run membrane.Run, id, path string) (membrane.Visit, error) {
	isOwn := func(s stamp) bool {
		return s.Launch != "" && (s.Launch == run.Conversation || slices.Contains(run.Earlier, s.Launch)) && s.Timestamp.After(run.Started) && !s.Timestamp.After(run.Ended)
	}
	last, err := nearestTurn(membrane.LinesBackward(path))
	if err != nil {
		return membrane.Visit{}, err
	}
	if id == run.Conversation || isOwn(last) {
		return membrane.Visit{Conversation: id, At: last.Timestamp, Certainty: membrane.Proven}, nil
	}
	first, err := nearestTurn(membrane.Lines(path))
	switch {
	case err != nil:
		return membrane.Visit{}, err
	case isOwn(first): // somebody has resumed it since
		return membrane.Visit{Conversation: id, At: first.Timestamp, Certainty: membrane.Proven}, nil
	case last.Launch == "" && first.Agent == run.Name && !first.Timestamp.After(run.Ended): // a /clear keeps the name
		return membrane.Visit{Conversation: id, At: last.Timestamp, Certainty: membrane.Likely}, nil
	}
	return membrane.Visit{}, nil
}

// nearestTurn returns the stamp of the first line that is part of a turn, or else the first time and name that it meets.
func nearestTurn(lines iter.Seq2[[]byte, error]) (stamp, error) {
	var nearest stamp
	for line, err := range lines {
		if err != nil {
			return stamp{}, err
		}
		var s stamp
		switch {
		case json.Unmarshal(line, &s) != nil:
		case s.Launch != "" && !s.Timestamp.IsZero():
			return s, nil
		case s.Agent != "" && nearest.Agent == "":
			nearest.Agent = s.Agent
		case nearest.Timestamp.IsZero():
			nearest.Timestamp = s.Timestamp
		}
	}
	return nearest, nil
}
