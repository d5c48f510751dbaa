binary: gemini
markers: [GEMINI_CLI, GEMINI_CLI_IN_SHELL]
companions: [GEMINI_CLI_NO_RELAUNCH=true]
install: npm install -g @google/gemini-cli
args:
  new: [--session-id, "{id}"]
  resume: [--resume, "{id}"]
  model: [--model, "{model}"]
  prompt: ["--prompt-interactive={prompt}"]
env:
  - {name: NODE_OPTIONS, value: "--import={files:url}/follow.mjs", merge: words}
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
hook: {status: status, sole: true}
# The lines with `spawn` are follow.mjs's, which also marks gemini's own as `followed`. Where it cannot run, as in gemini's
# sandbox, those have to do alone. They have no end to a turn, so a reply is a pause, which a long rest makes the end.
transcript:
  time: timestamp
  rules:
    - {event: began, when: {spawn: prompted}}
    - {event: prompted, when: {spawn: prompted}, text: text}
    - {event: finished, when: {spawn: finished}}
    - {event: failed, when: {spawn: failed}, text: text}
    - {event: limited, when: {spawn: limited}, text: text, resets_at: resetsAt}
    - {event: interrupted, when: {spawn: interrupted}, text: text}
    - {event: rewound, when: {spawn: rewound}, count: count}
    # A message is written again with its tool calls, and with their results. One that gemini has made up or copied has no model.
    - {event: replied, when: {type: gemini, model: .+, toolCalls.#: ""}, text: content}
    - {event: acted, when: {type: gemini, toolCalls.0.status: scheduled}}
    - event: spent
      when: {tokens.total: .+, toolCalls.#: ""}
      id: id
      input: tokens.input + tokens.tool - tokens.cached
      cached: tokens.cached
      output: tokens.output + tokens.thoughts
    - {event: began, when: &prompt {type: user, followed: "", content.0.text: .+}, unless: &context {content.0.text: '<session_context>.*'}}
    - {event: prompted, when: *prompt, unless: *context, text: content.0.text}
    - {event: paused, when: {type: gemini, followed: "", model: .+, content: .+, toolCalls.#: ""}}
    - {event: failed, when: {type: error, followed: ""}, text: content}
    - {event: interrupted, when: {type: info, followed: "", content: 'Request cancelled\.'}}
# The title says Ready at a start-up dialog too, so a framed dialog at the foot of the screen comes first.
# A setting can turn the title off, and then the status decides.
rules:
  - state: blocked
    screen: '^╭─.*\n((?:│.*\n)*?)│ (Allow .*\?).*\n│ +│\n│ . 1\. Allow once.*\n(?:│.*\n)+╰─.*\z'
    detail: $2 $1
    yes: ["1"]
    no: [Escape]
  - state: blocked
    screen: '^╭─.*\n│ +│\n│ (Usage limit reached.*)\n(?:│.*\n)*│ . (\d)\. Stop +│\n(?:│.*\n)*╰─.*\z'
    detail: $1
    no: [$2]
  - {state: blocked, screen: '^ ?╭─.*\n(?: ?│ +│\n)* ?│(.*)\n(?: ?│.*\n)+ ?╰─.*\z', detail: $1}
  - {state: blocked, screen: '^ (Chat Sessions) \(\d+ total.*\n(?:.*\n){1,4} +Index │.*(?:\n.*│.*|\n [▲▼]|\n)*\z', detail: $1}
  - {state: blocked, title: ^✋, detail: action required}
  - {state: working, title: '^[✦⏲]'}
  - {state: working, status: ^prompted$} # on a busy machine, the title can be seconds late
  - {state: starting, status: ^starting$}
  - {state: starting, screen: '^ ?[⠁-⣿] Resuming session\.\.\.', lines: 7}
  - {state: idle, title: ^◇, screen: '^ [>*] ', lines: 12}
  - {state: working, status: ^working$}
  - {state: idle, status: ^idle$, screen: '^ [>*] ', lines: 12}
input:
  box: '^ [>*] (?: +Type your message or @path/to/file|(.*(?:\n   .*)*))$'
  settle_ms: 400
  signs: {"!": space, "?": space}
  interrupt: [Escape]
  clear: [C-c]
  folded: '\[Pasted Text: \d+ (?:lines|chars)'
files:
  follow.mjs: |
    // gemini takes hooks only from its settings, so Node loads this first, and it wraps a few methods of gemini's core.
    // It tells spawn which chat is open, and notes in that chat where each turn begins and how it ends.
    import { spawnSync } from "node:child_process";
    import { readFileSync, realpathSync } from "node:fs";
    import { pathToFileURL } from "node:url";
    import { isMainThread } from "node:worker_threads";

    const hook = {hook:json};
    const option = "--import={files:url}/follow.mjs";
    let turn; // the one that is open

    // Nothing here may break gemini.
    function safely(step) {
      try { step(); } catch {}
    }

    function report(payload) {
      const shell = process.platform === "win32" ? "sh" : "/bin/sh";
      spawnSync(shell, ["-c", hook], { input: JSON.stringify(payload), stdio: ["pipe", "ignore", "ignore"], timeout: 30000 });
    }

    // gemini skips a line that has no id.
    function note(chat, kind, fields) {
      chat.appendRecord({ spawn: kind, timestamp: new Date().toISOString(), ...fields });
    }

    function begin(chat, prompt) {
      report({ session_id: chat.sessionId, transcript_path: chat.getConversationFilePath(), prompt: true, status: "prompted" });
      note(chat, "prompted", { text: prompt });
      turn = { chat, counted: new Set() };
    }

    function end(ending, kind, fields) {
      if (!turn || turn !== ending) return;
      turn = undefined;
      note(ending.chat, kind, fields);
      report({ status: "idle" });
    }

    function fail(failing, error) {
      const limit = failing.limit ?? (error.status === 429 ? {} : undefined);
      end(failing, limit ? "limited" : "failed", { text: error.message, ...limit });
    }

    function wrap(type, name, wrapper) {
      const original = type.prototype[name];
      type.prototype[name] = function (...args) { return wrapper.call(this, () => original.apply(this, args), ...args); };
    }

    const halts = {
      invalid_stream: "the model's answer was not valid",
      loop_detected: "gemini detected a loop",
      max_session_turns: "the session has reached its maximum number of turns",
      context_window_will_overflow: "the prompt would overflow the context window",
      agent_execution_stopped: "a hook stopped the turn",
      agent_execution_blocked: "a hook blocked the turn",
    };

    // One stream is one answer of the model. After tool calls, or after an empty answer to them, gemini asks for another.
    async function* watch(stream, watched, answersTools) {
      let error, acted, said;
      try {
        for await (const event of stream) {
          if (event.type === "error") error = event.value?.error ?? {};
          if (event.type in halts) error = { message: event.value?.reason ?? event.value?.message ?? halts[event.type] };
          if (event.type === "tool_call_request") acted = true;
          if (event.type === "content") said = true;
          if (event.type === "finished") error = watched.limit = undefined;
          yield event;
        }
      } catch (thrown) {
        safely(() => fail(watched, thrown));
        throw thrown;
      }
      safely(() => {
        if (!acted && error) fail(watched, error);
        else if (!acted && (said || !answersTools)) end(watched, "finished");
        else if (watched === turn && !answersTools) report({ status: "working" }); // which yields to the title, should the end be missed
      });
    }

    function followTurns({ GeminiClient, Config }) {
      // gemini's calls to itself have a count of the turns that are left. A prompt is shown as a string, and the results of tools are not.
      wrap(GeminiClient, "sendMessageStream", function (original, request, signal, id, turnsLeft, shown) {
        if (turnsLeft !== undefined) return original();
        const before = turn;
        safely(() => {
          const prompt = typeof shown === "string" ? shown : !turn && [request].flat().map((part) => part.text ?? "").join("");
          if (prompt) begin(this.getChatRecordingService(), prompt);
        });
        const watched = turn;
        if (!watched) return original();
        safely(() => signal.addEventListener("abort", () => safely(() => end(watched, "interrupted"))));
        return watch(original(), watched, watched === before);
      });
      wrap(Config, "getFallbackModelHandler", (original) => {
        const handler = original();
        return handler && ((failed, fallback, error) => {
          if (turn && /QuotaError$/.test(error?.name)) turn.limit = { resetsAt: error.retryDelayMs && Date.now() + error.retryDelayMs };
          return handler(failed, fallback, error);
        });
      });
    }

    // How many prompts a rewind to that message takes back.
    function promptsFrom(chat, id) {
      let standing = 0, kept;
      for (const line of readFileSync(chat.getConversationFilePath(), "utf8").split("\n")) {
        safely(() => {
          const record = JSON.parse(line);
          const unfollowed = record.type === "user" && !record.followed && !record.content[0].text.startsWith("<session_context>");
          if (record.spawn === "prompted" || unfollowed) standing++;
          if (record.spawn === "rewound") standing -= record.count;
          if (record.id === id) kept ??= standing - 1;
        });
      }
      return standing - (kept ?? standing);
    }

    function followChats({ ChatRecordingService }) {
      const append = ChatRecordingService.prototype.appendRecord;
      ChatRecordingService.prototype.appendRecord = function (record) {
        append.call(this, record.type ? { ...record, followed: true } : record);
        safely(() => turn && heed(this, record));
      };
      wrap(ChatRecordingService, "rewindToAsync", async function (original, id) {
        const left = await original();
        safely(() => note(this, "rewound", { count: promptsFrom(this, id) }));
        return left;
      });
    }

    // A sub-agent's tokens are in a chat of its own, and a turn that ends at a tool has only a notice to show for it.
    function heed(chat, { id, type, content, tokens }) {
      if (chat.kind === "subagent" && tokens && !turn.counted.has(id)) {
        turn.counted.add(id);
        note(turn.chat, "spent", { tokens });
      }
      if (type === "info" && content === "Request cancelled.") end(turn, "interrupted");
      if (type === "info" && /^Agent execution stopped/.test(content)) end(turn, "failed", { text: content });
    }

    // It draws its box before it has loaded its tools and the chat to resume, and would hold a prompt until then.
    function followStart({ GeminiClient, Config }) {
      const awaited = new Set(process.argv.includes("--resume") ? ["tools", "resumeChat"] : ["tools"]);
      const done = (step) => awaited.delete(step) && awaited.size === 0 && !turn && report({ status: "idle" });
      let drawn = false;
      wrap(Config, "getUseAlternateBuffer", (original) => { // the process that only starts a sandbox never asks
        if (!drawn) safely(() => report({ status: "starting" }));
        drawn = true;
        return original();
      });
      wrap(Config, "initialize", function (original) {
        const initialized = original();
        initialized.then(() => this.mcpInitializationPromise).catch(() => {}).then(() => safely(() => done("tools")));
        return initialized;
      });
      for (const name of ["resetChat", "resumeChat"]) {
        wrap(GeminiClient, name, async function (original) {
          try {
            return await original();
          } finally {
            safely(() => report({ session_id: this.getChatRecordingService().sessionId }));
            safely(() => done(name));
          }
        });
      }
    }

    async function follow() {
      const entry = realpathSync(process.argv[1]);
      const [, file] = readFileSync(entry, "utf8").match(/import\("(\.\/dist-\w+\.js)"\)/);
      const core = await import(new URL(file, pathToFileURL(entry)));
      const needed = {
        GeminiClient: ["sendMessageStream", "getChatRecordingService", "resetChat", "resumeChat"],
        ChatRecordingService: ["appendRecord", "getConversationFilePath", "rewindToAsync"],
        Config: ["initialize", "getUseAlternateBuffer", "getFallbackModelHandler"],
      };
      if (!Object.entries(needed).every(([type, names]) => names.every((name) => core[type].prototype[name]))) return;
      followStart(core);
      followTurns(core);
      followChats(core);
    }

    // gemini's first process only starts a second, with this variable set. GEMINI_CLI marks a tool call.
    const env = process.env;
    if (isMainThread && env.GEMINI_CLI_NO_RELAUNCH) {
      env.NODE_OPTIONS = (env.NODE_OPTIONS ?? "").replace(option, "").trim();
      if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
      if (!env.GEMINI_CLI) await follow().catch(() => {});
    }
