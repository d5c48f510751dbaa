package claude

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/spawn/spawn/membrane"
)

// Sub-agents of every depth are in projects/*/CONVERSATION/subagents, each as agent-ID.jsonl and agent-ID.meta.json.
const subAgents = "subagents"

func isSubAgent(path string) bool { return filepath.Base(filepath.Dir(path)) == subAgents }

func subAgentFolder(parent string) string {
	if isSubAgent(parent) {
		return filepath.Dir(parent)
	}
	return filepath.Join(strings.TrimSuffix(parent, ".jsonl"), subAgents)
}

func locateSubAgent(conv membrane.Conversation) string {
	folder, name := subAgentFolder(conv.Parent), "agent-"+conv.ID+".jsonl"
	if found := membrane.FindFile(folder, name); found != "" {
		return found
	}
	// The conversation may have moved to another project's folder.
	return membrane.FindFile(conv.Home, "projects/*/"+filepath.Base(filepath.Dir(folder))+"/"+subAgents+"/"+name)
}

// toolResult is what the result of a call says of a sub-agent.
type toolResult struct {
	AgentID, ResumedAgentID string
	IsAsync                 bool
}

// delegations returns the events of a tool's result. A sub-agent in the foreground is named only once it has ended.
func (e entry) delegations(path string, earlier membrane.Earlier) []membrane.Event {
	result := e.ToolUseResult
	if call := e.Message.Content.failedCall; call != "" && isAgentCall(call, earlier) {
		result.AgentID = subAgentOfCall(path, call)
	}
	switch {
	case result.ResumedAgentID != "":
		return []membrane.Event{{Kind: membrane.Delegated, ID: result.ResumedAgentID}}
	case result.AgentID == "":
		return nil
	case result.IsAsync:
		return []membrane.Event{{Kind: membrane.Delegated, ID: result.AgentID}}
	}
	return []membrane.Event{{Kind: membrane.Delegated, ID: result.AgentID}, {Kind: membrane.Returned, ID: result.AgentID}}
}

func isAgentCall(call string, earlier membrane.Earlier) bool {
	named := []byte(`"id":"` + call + `","name":"`)
	for line := range earlier {
		if _, name, found := bytes.Cut(line, named); found {
			return bytes.HasPrefix(name, []byte(`Agent"`))
		}
	}
	return false
}

// subAgentOfCall finds one that failed or was interrupted, which its result does not name.
func subAgentOfCall(parent, call string) string {
	folder := subAgentFolder(parent)
	entries, _ := membrane.ListFolder(folder) // with no folder, none was started
	for _, entry := range entries {
		name, isMeta := strings.CutSuffix(entry.Name(), ".meta.json")
		if !isMeta {
			continue
		}
		var meta struct{ ToolUseID string }
		data, _ := os.ReadFile(filepath.Join(folder, entry.Name()))
		if membrane.DecodeLine(data, &meta) && meta.ToolUseID == call {
			return strings.TrimPrefix(name, "agent-")
		}
	}
	return ""
}
