binary: opencode
markers: [OPENCODE, OPENCODE_PID]
companions: [AGENT=1]
install: npm install -g opencode-ai
install_dirs: [.opencode/bin]
# It neither takes an id nor shows one, so only a cell's session_id can resume a conversation.
args:
  resume: [--session, "{id}"]
  model: [--model, "{model}"]
  prompt: ["--prompt={prompt}"]
modes:
  ask: [] # as its own config says
  no-ask: [--auto]
conversation_flags: [-c, --continue, -s, --session, --fork]
no_ask:
  - {flags: [--auto, --yolo, --dangerously-skip-permissions], full: true}
  - {env: [OPENCODE_PERMISSION]}
rules:
  # Only its colour shows which choice Enter would take, so there are no keys for yes.
  - state: blocked
    screen: '△ (Permission required.*\n(?:  ┃.*\n)*?)  ┃ +Allow once.*(?:\n  ┃.*)*\z'
    detail: $1
    no: [Escape]
  - {state: working, screen: '╹▀.*\n.*esc (again to )?interrupt', lines: 3}
  - {state: idle, screen: '╹▀.*\n.*ctrl\+p commands', lines: 6}
input:
  box: '^ +┃\n +┃(?:  Ask anything….*|(.*(?:\n +┃.+)*))\n +┃\n +┃.*\n +╹'
  settle_ms: 100
