binary: copilot
markers: [COPILOT_CLI, COPILOT_CLI_BINARY_VERSION, COPILOT_CLI_RESOLVED_DIST_DIR, COPILOT_LOADER_PID, COPILOT_AGENT_SESSION_ID]
install: npm install -g @github/copilot
args:
  new: [--session-id, "{id}"]
  resume: [--session-id, "{id}"]
  model: [--model, "{model}"]
  prompt: ["--interactive={prompt}"]
modes:
  ask: []
  no-ask: [--allow-all]
conversation_flags: [-r, --resume, --continue, --session-id]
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
store: {env: COPILOT_HOME, home: .copilot, transcript: "session-state/{id}"}
rules:
  - state: blocked
    screen: '^╭─.*\n((?:│.*\n)*?)│ (Do you .*\?).*\n│ +│\n│ . 1\. Yes +│\n(?:│.*\n)+╰─.*\z'
    detail: $2 $1
    yes: ["1"]
    no: [Escape]
  - {state: blocked, screen: '^╭─.*\n│(.*)\n(?:│.*\n)+╰─.*\z', detail: $1}
  - {state: working, screen: '^─+\n.*\besc\b.*\z', lines: 2}
  - {state: idle, screen: '^─+\n.*(/ commands|@ files).*\z', lines: 2}
input:
  box: '^─+\n❯(.*(?:\n  .*)*)\n─'
  settle_ms: 100
