package claude

import (
	"encoding/json"
	"strings"

	"github.com/spawn/spawn/membrane"
)

type entry struct {
	Type, Subtype, Operation string
	Content                  content
	IsSidechain, IsMeta      bool
	IsCompactSummary         bool
	IsAPIErrorMessage        bool
	Message                  struct{ Content content }
	Attachment               struct {
		Type   string
		Prompt content
	}
}

// content is a string, or a list of blocks.
type content struct {
	text string
	tool bool
}

func (c *content) UnmarshalJSON(data []byte) error {
	var blocks []struct{ Type, Text string }
	if json.Unmarshal(data, &blocks) != nil {
		return json.Unmarshal(data, &c.text)
	}
	for _, block := range blocks {
		c.text += block.Text
		c.tool = c.tool || block.Type == "tool_use"
	}
	return nil
}

// Read parses projects/*/ID.jsonl.
func (Claude) Read(path string, from int64) (membrane.Page, error) {
	return membrane.ReadLines(path, from, func(line []byte) (membrane.EventKind, string) {
		var e entry
		if json.Unmarshal(line, &e) != nil || e.IsSidechain || e.IsMeta || e.IsCompactSummary {
			return "", ""
		}
		return e.event()
	})
}

func (e entry) event() (membrane.EventKind, string) {
	switch said := e.Message.Content.text; {
	case e.Type == "queue-operation" && e.Operation == "enqueue":
		return membrane.Queued, e.Content.text
	case e.Attachment.Type == "queued_command":
		return membrane.Prompted, e.Attachment.Prompt.text
	case e.Type == "system" && e.Subtype == "turn_duration":
		return membrane.Finished, ""
	case e.Type == "assistant" && e.Message.Content.tool:
		return membrane.Acted, ""
	case said == "":
	case e.IsAPIErrorMessage:
		return membrane.Failed, said
	case e.Type == "assistant":
		return membrane.Replied, said + "\n\n"
	case e.Type == "user" && strings.HasPrefix(said, "[Request interrupted by user"):
		return membrane.Failed, "interrupted"
	case e.Type == "user" && !strings.HasPrefix(said, "<command-name>") && !strings.HasPrefix(said, "<local-command-"):
		return membrane.Prompted, said
	}
	return "", ""
}
