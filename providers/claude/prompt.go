package claude

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/spawn/spawn/membrane"
)

const taskNotification = "<task-notification>"

// isPrompt tells a person's message from those that claude writes in the user's role.
func (e entry) isPrompt() bool {
	said := e.Message.Content.text
	return e.Type == "user" && said != "" && !e.IsMeta && !e.IsCompactSummary && e.Origin.isPerson(said)
}

// joinsTurn reports a prompt that a running turn has taken in.
func (e entry) joinsTurn() bool {
	a := e.Attachment
	return a.Type == "queued_command" && !a.IsMeta && a.Origin.isPerson(a.Prompt.text)
}

// sharesTurn reports a prompt that was queued behind another, and with it starts one turn.
func (e entry) sharesTurn(earlier membrane.Earlier) bool {
	if e.PromptSource != "queued" || e.TurnPosition.TurnIndex == 0 {
		return false
	}
	for line := range earlier {
		var before entry
		if membrane.DecodeLine(line, &before) && (before.Type == "assistant" || before.isPrompt()) {
			return before.TurnPosition == e.TurnPosition
		}
	}
	return false
}

func (o origin) isPerson(said string) bool {
	if o.Kind != "" {
		return o.Kind == "human"
	}
	injected := []string{"<command-name>", "<local-command-", "<bash-", "<system-reminder>", taskNotification, "[Request interrupted by user"}
	return !slices.ContainsFunc(injected, func(start string) bool { return strings.HasPrefix(said, start) })
}

// asTyped takes off the tags that claude puts round a slash command and a long paste.
func asTyped(said string) string {
	if strings.HasPrefix(said, "<command-message>") && tagged(said, "command-name") != "" {
		return strings.TrimSpace(tagged(said, "command-name") + " " + tagged(said, "command-args"))
	}
	// Every paste in a prompt has the same id, which the text in it cannot have.
	_, rest, _ := strings.Cut(said, `<pasted_content id="`)
	id, _, _ := strings.Cut(rest, `"`)
	opening, closing := `<pasted_content id="`+id+"\">\n", "\n"+`</pasted_content id="`+id+`">`
	if !strings.Contains(said, closing) {
		return said
	}
	return strings.NewReplacer("\n\n"+opening, "", opening, "", closing+"\n\n", "", closing+"\n", "", closing, "").Replace(said)
}

// tagged returns what the first <tag> holds, or "".
func tagged(text, tag string) string {
	_, rest, _ := strings.Cut(text, "<"+tag+">")
	inside, _, _ := strings.Cut(rest, "</"+tag+">")
	return inside
}

// promptsTakenBack counts the prompts between this one and the line that it follows on from.
// A rewind writes nothing, and shows only in where the next prompt is attached and in its index.
func (e entry) promptsTakenBack(earlier membrane.Earlier) (count int) {
	index := e.TurnPosition.PromptIndex
	if index == 0 {
		return 0
	}
	parent := []byte(`"uuid":"` + e.ParentUUID + `"`)
	lowest, joined, mayShare := math.MaxInt, 0, false
	for line := range earlier {
		if bytes.Contains(line, parent) {
			break
		}
		var before entry
		if !bytes.Contains(line, []byte(`"origin":`)) || !membrane.DecodeLine(line, &before) {
			continue
		}
		switch its := before.TurnPosition.PromptIndex; {
		case before.joinsTurn():
			joined++
		case its == 0:
		case its < index:
			return count
		case !before.isPrompt():
		case its == index && lowest > index && before.PromptSource != "queued":
			return count + joined + 1
		case its < lowest, its == lowest && mayShare:
			count, joined = count+joined+1, 0
			lowest, mayShare = its, before.PromptSource == "queued"
		default: // an earlier rewind took it back
			joined = 0
		}
	}
	return count
}
