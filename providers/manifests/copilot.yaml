binary: copilot
markers: [COPILOT_CLI, COPILOT_CLI_BINARY_VERSION, COPILOT_CLI_RESOLVED_DIST_DIR, COPILOT_LOADER_PID, COPILOT_AGENT_SESSION_ID]
install: npm install -g @github/copilot
args:
  new: [--session-id, "{id}"]
  resume: [--session-id, "{id}"]
  model: [--model, "{model}"]
  effort: [--reasoning-effort, "{effort}"]
  hooked: [--plugin-dir, "{files}"]
  prompt: ["--interactive={prompt}"]
# A plugin for the one launch. It reads rules only from one whose manifest is under .plugin.
files:
  .plugin/plugin.json: '{"name":"spawn"}'
  hooks/hooks.json: '{"version":1,"hooks":{"userPromptSubmitted":[{"type":"command","command":{hook:json}}]}}'
  rules/starter.mdc: "---\ndescription: Standing instructions\nalwaysApply: true\n---\n{starter}"
hook: {conversation: sessionId, ignore: agentId}
modes:
  ask: []
  no-ask: [--allow-all]
conversation_flags: [-r, --resume, --continue, --session-id, --connect]
no_ask:
  - {flags: [--allow-all, --yolo], env: [COPILOT_ALLOW_ALL], full: true, undone: Manual Approval}
  - {flags: [--allow-all-tools]}
  - {flags: [--allow-all-paths]}
  - {flags: [--allow-all-urls]}
  - {flags: [--allow-tool], value: .}
  - {flags: [--allow-url], value: .}
  - {flags: [--add-dir], value: .}
  - {flags: [--trust-folder]}
  - {flags: [--assisted-approval]}
billing: [COPILOT_PROVIDER_*]
store: {env: COPILOT_HOME, home: .copilot, transcript: "session-state/{id}/events.jsonl"}
# No hook names a conversation before its first prompt. Its inuse.PID.lock goes in a crash, and after /new there are two.
status: {file: "logs/process-*-{pid}.log", line: '^\S+ \[INFO\] Registering foreground session: (\S+)$'}
# A sub-agent's records are in the same file, each with its agentId.
transcript:
  time: timestamp
  rules:
    - {event: began, when: {type: user.message, agentId: "", data.source: "|user"}, unless: {data.delivery: steering}}
    - {event: prompted, when: {type: user.message, agentId: "", data.source: "|user"}, text: data.content}
    - {event: began, when: {type: system.notification, agentId: ""}}
    - {event: replied, when: {type: assistant.message, agentId: "", data.content: .+}, text: data.content}
    - {event: acted, when: {type: assistant.message, agentId: "", data.toolRequests.0.name: .+}}
    # assistant.turn_end follows every call of the model, and comes before a failure. The last chunk of a message that calls no tool is the end.
    - event: finished
      when: &last {type: assistant.message, agentId: "", data.toolRequests.0.name: "", "[data.chunkIndex,data.chunkCount]": "|01|12|23|34|45|56|67|78|89"}
      unless: {data.phase: commentary}
    - {event: limited, when: {type: session.error, agentId: "", data.errorType: rate_limit|quota}, text: data.message}
    - {event: failed, when: {type: session.error, agentId: ""}, unless: {data.errorType: rate_limit|quota}, text: data.message}
    - {event: interrupted, when: {type: abort, agentId: ""}}
    - event: spent
      when: {type: session.usage_record}
      input: data.usage.inputTokens - data.usage.cacheReadTokens
      cached: data.usage.cacheReadTokens
      output: data.usage.outputTokens
    - {event: delegated, when: {type: subagent.started}, id: agentId}
    # The end of a sub-agent wakes the agent. Until that has answered, its "news" keeps the turn open.
    - {event: delegated, when: {type: subagent.(completed|failed)}, unless: {data.cancelled: "true"}, id: '!"news"'}
    - {event: returned, when: {type: subagent.(completed|failed)}, id: agentId}
    - {event: returned, when: *last, unless: {data.phase: commentary}, id: '!"news"'}
rules:
  - state: blocked
    screen: '^╭─.*\n((?:│.*\n)*?)│ (Do you .*\?).*\n│ +│\n│ . 1\. Yes +│\n(?:│.*\n)+╰─.*\z'
    detail: $2 $1
    yes: ["1"]
    no: [Escape]
  - {state: blocked, screen: '^╭─.*\n│(.*)\n(?:│.*\n)+╰─.*\z', detail: $1}
  - {state: working, screen: '^─+\n.*\besc\b.*\z', lines: 2}
  - {state: idle, screen: '^─+\n.*(/ commands|@ files|ctrl\+c again to exit).*\z', lines: 2}
input:
  box: '^─+\n❯(.*(?:\n  .*|\n)*)\n─'
  settle_ms: 100
  signs: {"!": refuse}
  reserved: [exit, exit print, quit, help, $]
  folded: '\[Paste #\d+(?: - \d+ lines)?\]'
  max_bytes: 20480 # it saves a longer paste to a file, and gives the model only its path
  interrupt: [C-c] # Esc must be pressed twice, and may put the prompt back in the box
  clear: [Space, C-c] # in an empty box, Ctrl-C would end a turn
