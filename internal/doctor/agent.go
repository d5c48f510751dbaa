package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/membranetest"
)

// Examination is how one agent's state was read.
type Examination struct {
	Findings []Finding `json:"findings"`
	Capture  []byte    `json:"capture"` // its screen as a test file; nil if there is no screen to read
}

// Agent takes one look, as any verb would, and lays out its evidence. It changes nothing.
func Agent(ctx context.Context, looker state.Looker, name string) (Examination, error) {
	look, err := looker.Look(ctx, name, state.Options{Screen: true})
	if err != nil {
		return Examination{}, err
	}
	if look.State.Over() {
		return Examination{}, look.NotRunning()
	}
	p, cli, view := look.Membrane, look.Observation.CLI, look.Observation.Tmux.View
	if p == nil {
		return Examination{Findings: []Finding{{"state", Fail, look.Summary()}}}, nil
	}
	exam := Examination{Findings: []Finding{
		stateOf(look),
		{"membrane", OK, fmt.Sprintf("%s (%s)", p.Spec.Name, p.Source)},
		reportOf(look),
		hookOf(look),
		statusOf(look),
		evidence("title", quoted(view.Title)),
		evidence("screen", plain.Tail(cli.Screen.Text, rows)),
		transcriptOf(ctx, looker, look),
		openTurnsOf(look),
		evidence("rule", explain(p.Reader(), cli, view.Title)),
	}}
	if !view.Captured {
		return exam, nil
	}
	exam.Findings = append(exam.Findings, checkBox(p.Reader(), cli))
	exam.Capture, err = membranetest.Record(p.Spec, cli.Signal.Status, view.Title, view.Screen)
	return exam, err
}

func evidence(check, detail string) Finding {
	if detail == "" {
		return Finding{check, Note, "none"}
	}
	return Finding{check, OK, detail}
}

func quoted(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("%q", text)
}

// stateOf says what had the last word, since a report and the host can each overrule the rules.
func stateOf(look *state.Look) Finding {
	cli, said := look.Observation.CLI, look.Record.Run.Said.State
	var source string
	switch read := cli.Reading.State; {
	case look.State == membrane.Unknown && cli.Traits.Ruleless():
		return Finding{"state", Note, look.Summary() + ", since it has no state rules and has made no report"}
	case look.State == membrane.Unknown:
		return Finding{"state", Fail, look.Summary()}
	case look.State == membrane.Starting && read != membrane.Starting:
		source = "since it has not been seen ready yet"
	case look.State != read:
		source = fmt.Sprintf("since a turn is open, though it reads as %s", read)
	case said == read:
		source = "by its own report"
	default:
		source = "by the rules"
	}
	return Finding{"state", OK, look.Summary() + ", " + source}
}

func reportOf(look *state.Look) Finding {
	said := look.Record.Run.Said
	if said.State == "" {
		return evidence("report", "")
	}
	return evidence("report", agent.Status{State: said.State, Detail: said.Detail}.Summary())
}

func statusOf(look *state.Look) Finding {
	const check = "status file"
	cli, spec := look.Observation.CLI, look.Membrane.Spec
	signal := cli.Signal
	if signal.Status == look.Record.Run.Said.Status && spec.Status.Status == "" {
		signal.Status = "" // the look has put the hook's there
	}
	source := signal.File
	switch {
	case cli.Problem != "":
		return Finding{check, Fail, cli.Problem}
	case spec.Status.File != "" && cli.Inner.PID == 0:
		return Finding{check, Note, fmt.Sprintf("none of its processes has a %s with a value at the paths that the membrane gives", filepath.Join(look.Record.Conversation.Home, spec.Status.File))}
	case signal.Status+signal.Conversation == "":
		return evidence(check, "")
	case source == "":
		source = "Observe"
	}
	return evidence(check, fmt.Sprintf("%s gives the status %q and the conversation %q", source, signal.Status, signal.Conversation))
}

func transcriptOf(ctx context.Context, looker state.Looker, look *state.Look) Finding {
	const check = "transcript"
	switch cli := look.Observation.CLI; {
	case !cli.Traits.Reads:
		return Finding{check, Note, "its membrane reads none"}
	case look.Conversation == "":
		return Finding{check, Note, "none, since it has not shown which conversation it is in"}
	case cli.Transcript == "":
		return Finding{check, Note, "none found for the conversation " + look.Conversation}
	case cli.Unread != nil:
		return Finding{check, Fail, fmt.Sprintf("cannot read %s: %v", cli.Transcript, cli.Unread)}
	default:
		return Finding{check, OK, cli.Transcript + "\n" + lastEvents(ctx, looker, look)}
	}
}

// lastEvents shows an author what the rules make of the transcript's end.
func lastEvents(ctx context.Context, looker state.Looker, look *state.Look) string {
	const tail, shown = 64 << 10, 12
	path := look.Observation.CLI.Transcript
	reader, from := transcript.Reader(look.Membrane.Membrane(ctx)), max(transcript.Size(path)-tail, 0)
	if look.Membrane.Spec.Transcript.Whole() {
		document, err := looker.Documents(look.Membrane, look.Record).Open(ctx, look.Conversation, path)
		if err != nil {
			return err.Error()
		}
		reader, from = document, 0
	}
	page, err := reader.Read(path, from)
	if err != nil || len(page.Events) == 0 {
		return "its end gives no event"
	}
	var events []string
	for _, event := range page.Events[max(len(page.Events)-shown, 0):] {
		told := string(event.Kind)
		if event.Kind == membrane.Prompted || event.Kind == membrane.Replied {
			told += fmt.Sprintf(" %.30q", event.Text)
		}
		events = append(events, told)
	}
	return "its last events: " + strings.Join(events, ", ")
}

func hookOf(look *state.Look) Finding {
	const check = "hook status"
	if run := look.Record.Run; run.Heard {
		return evidence(check, cmp.Or(quoted(run.Said.Status), "none, though the hook has reported"))
	}
	return Finding{check, Note, "none; no hook has reported anything at the paths that the membrane gives"}
}

func openTurnsOf(look *state.Look) Finding {
	var lines []string
	for _, turn := range look.Record.Ledger.Open {
		line := fmt.Sprintf("%d, %q", turn.ID, turn.Start)
		if turn.Progress.Unseen {
			line += ", of which the agent has shown no sign"
		}
		if waiting := turn.Progress.SubAgents; len(waiting) > 0 {
			line += ", with the sub-agents " + strings.Join(waiting, ", ")
		}
		lines = append(lines, line)
	}
	return evidence("open turn", strings.Join(lines, "\n"))
}

// Save writes a capture to the first of NAME-1.screen, NAME-2.screen and so on that the folder does not have.
func Save(dir, name string, capture []byte) Finding {
	const check = "saved"
	if dir == "" {
		return Finding{check, Fail, "the current folder has been deleted; run this in another"}
	}
	for n := 1; ; n++ {
		path := filepath.Join(dir, fmt.Sprintf("%s-%d.screen", filepath.Base(name), n))
		err := writeNew(path, capture)
		if err == nil {
			return Finding{check, OK, path}
		}
		if !errors.Is(err, fs.ErrExist) {
			return Finding{check, Fail, fmt.Sprintf("%v; run this in a folder that can take the file", err)}
		}
	}
}

func writeNew(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
