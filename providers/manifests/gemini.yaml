binary: gemini
markers: [GEMINI_CLI, GEMINI_CLI_IN_SHELL]
companions: [GEMINI_CLI_NO_RELAUNCH=true]
install: npm install -g @google/gemini-cli
args:
  new: [--session-id, "{id}"]
  resume: [--resume, "{id}"]
  model: [--model, "{model}"]
  prompt: ["--prompt-interactive={prompt}"]
modes:
  ask: [--approval-mode, default]
  no-ask: [--approval-mode, yolo]
sandboxes: {"true": [--sandbox], "false": [--no-sandbox]}
conversation_flags: [-r, --resume, --session-id, --session-file]
no_ask:
  - {flags: [--yolo, -y], full: true}
  - {flags: [--approval-mode], value: ^yolo$, full: true}
  - {flags: [--approval-mode], except: ^(default|plan|yolo)$}
  - {flags: [--allowed-tools], value: .}
  - {flags: [--policy, --admin-policy], value: .}
  - {flags: [--skip-trust], env: [GEMINI_CLI_TRUST_WORKSPACE]}
billing: [GEMINI_API_KEY, GOOGLE_API_KEY, GOOGLE_GEMINI_BASE_URL, GOOGLE_GENAI_USE_VERTEXAI]
store:
  env: GEMINI_CLI_HOME
  under: .gemini
  home: .gemini
  transcript: "tmp/*/chats/session-*-{id8}.jsonl"
  elsewhere: ["../.cache/.gemini/tmp/*/chats/session-*-{id8}.jsonl"] # under macOS's sandbox
  # It takes back a turn that has failed, and does not count commands or its own <context> as messages.
  message: '^\{"id":"([^"]+)","timestamp":"[^"]+","type":"(?:gemini"|user","content":\[\{"text":"[^</?])'
  rewind: '^\{"\$rewindTo":"([^"]+)"'
# The title says Ready at a start-up dialog too, so a framed dialog at the foot of the screen comes first.
rules:
  - state: blocked
    screen: '^╭─.*\n((?:│.*\n)*?)│ (Allow .*\?).*\n│ +│\n│ . 1\. Allow once.*\n(?:│.*\n)+╰─.*\z'
    detail: $2 $1
    yes: ["1"]
    no: [Escape]
  - {state: blocked, screen: '^ ?╭─.*\n(?: ?│ +│\n)* ?│(.*)\n(?: ?│.*\n)+ ?╰─.*\z', detail: $1}
  - {state: blocked, title: ^✋, detail: action required}
  - {state: working, title: ^✦}
  - {state: idle, title: ^◇, screen: '^ [>*] ', lines: 12}
input:
  box: '^ [>*] (?: +Type your message or @path/to/file|(.*(?:\n   .*)*))$'
  settle_ms: 400
