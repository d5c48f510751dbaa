binary: opencode
markers: [OPENCODE, OPENCODE_PID]
companions: [AGENT=1]
install: npm install -g opencode-ai
install_dirs: [.opencode/bin]
# It names a conversation at the first prompt, and takes no id for a new one. Its terminal interface has no flag for effort.
args:
  resume: [--session, "{id}"]
  find: [export, "{id}"]
  model: [--model, "{model}"]
  prompt: ["--prompt={prompt}"]
  resume_prompt: [--, "{prompt}"] # for the plugin to send: opencode would keep a --prompt until the next /new
modes:
  ask: [] # as its own config says
  no-ask: [--auto]
# With --pure or --mini it loads no plugin, and so would not show its conversation.
conversation_flags: [-c, --continue, -s, --session, --fork, --pure, --mini]
no_ask:
  - {flags: [--auto, --yolo, --dangerously-skip-permissions], full: true}
  - {env: [OPENCODE_PERMISSION]}
env:
  # The plugin is the interface's, since only that knows which conversation is on the screen.
  # One for the server would also hold up the start until npm had answered.
  - {name: OPENCODE_TUI_CONFIG, value: "{files}/opencode/tui.json", merge: never}
  - {name: OPENCODE_PURE, value: "0", merge: never}
  - {name: OPENCODE_CONFIG_CONTENT, value: '{"instructions":["{files:escaped}/opencode/starter.md"]}', merge: json}
store: {env: XDG_DATA_HOME, under: opencode, home: .local/share/opencode, transcript: "{files}/opencode/{id}.jsonl"}
hook: {status: status, detail: question, left: left, sole: true}
transcript:
  time: at
  rules:
    - {event: began, when: {is: prompt, opens: "true"}}
    - {event: prompted, when: {is: prompt}, text: text}
    - {event: replied, when: {is: reply}, text: text}
    - {event: acted, when: {is: tool}}
    - {event: retried, when: {is: retry}}
    - {event: spent, when: {is: usage}, input: tokens.input + tokens.cache.write, cached: tokens.cache.read, output: tokens.output + tokens.reasoning, cost: cost}
    - {event: finished, when: {is: done}}
    - {event: failed, when: {is: failure}, text: text}
    - {event: limited, when: {is: limit}, text: text, resets_at: until}
    - {event: interrupted, when: {is: interruption}, text: text}
    - {event: rewound, when: {is: undo}}
rules:
  # Enter would take whichever choice has the colour, so the plugin has keys of its own for "once" and "reject".
  - {state: blocked, status: permission, screen: '┃ +Allow once', lines: 6, yes: [C-M-F12], no: [C-M-F11]}
  - {state: blocked, status: permission|question|menu}
  - {state: working, status: busy}
  - {state: idle, status: idle}
  # These are for before the plugin has spoken.
  - state: blocked
    screen: '△ (Permission required.*\n(?:  ┃.*\n)*?)  ┃ +Allow once.*(?:\n  ┃.*)*\z'
    detail: $1
    no: [Escape]
  - {state: working, screen: '╹▀.*\n.*esc (again to )?interrupt', lines: 3}
  - {state: idle, screen: '╹▀.*\n.*ctrl\+p commands', lines: 6}
input:
  box: '^ +┃\n +┃(?:  Ask anything….*|(.*(?:\n +┃.+)*))\n +┃\n +┃.*\n +╹'
  settle_ms: 100
  reserved: [exit, quit, ":q"]
  interrupt: [C-M-F10] # the plugin's: opencode's own is Escape twice, which it reads as one key if they come together
  clear: [C-M-F9] # the plugin's: opencode's own is C-c, which ends it if the box is empty
  folded: '\[Pasted ~\d+ lines\]'
files:
  opencode/starter.md: "{starter}"
  opencode/tui.json: '{"plugin":["./spawn.js"]}'
  opencode/owner: ""
  opencode/spawn.js: |
    // Tells spawn the state and the conversation, and copies each conversation's turns to ID.jsonl in this folder.
    import { spawn } from "node:child_process"
    import fs from "node:fs"
    import path from "node:path"
    import { createEffect, createRoot, createSignal } from "solid-js"

    const hook = {hook:json}
    const folder = path.join({files:json}, "opencode")
    const longWait = 60_000 // opencode retries by itself; a wait of this many ms is a usage limit

    // A launch empties the file, so an opencode that this one starts finds it taken.
    function claimLaunch() {
      const owner = path.join(folder, "owner")
      if (fs.readFileSync(owner, "utf8") === "") fs.writeFileSync(owner, String(process.pid))
      return fs.readFileSync(owner, "utf8") === String(process.pid)
    }

    // Returns a function that runs jobs one after the other. One that fails is shown, and stops nothing.
    function inOrder(api) {
      let last = Promise.resolve()
      const show = (error) => api.ui.toast({ variant: "error", title: "spawn", message: String(error?.message ?? error) })
      return (job) => (last = last.then(job).catch(show))
    }

    function callHook(payload) {
      return new Promise((resolve, reject) => {
        const child = spawn("sh", ["-c", hook], { stdio: ["pipe", "ignore", "ignore"], windowsHide: true })
        child.on("error", reject).on("close", resolve)
        child.stdin.on("error", () => {}).end(JSON.stringify(payload))
      })
    }

    // Copy is the file of one conversation. It may be given a message or a part any number of times.
    class Copy {
      seen = new Set()
      messages = new Map()
      prompts = new Set() // the ids of their messages
      turn // the one that is open: its prompt, and the model's latest message
      unwritten = ""

      constructor(id) {
        this.file = path.join(folder, id + ".jsonl")
        fs.appendFileSync(this.file, "", { mode: 0o600 })
        const lines = fs.readFileSync(this.file, "utf8").split("\n")
        if (lines.at(-1)) this.unwritten = "\n" // a crash has torn it
        for (const line of lines) this.seen.add(/^\{"key":"([^"]*)"/.exec(line)?.[1])
      }

      // What a full disk refuses goes with the next line.
      write(key, record) {
        if (this.seen.has(key)) return
        this.seen.add(key)
        this.unwritten += JSON.stringify({ key, at: Date.now(), ...record }) + "\n"
        try {
          fs.appendFileSync(this.file, this.unwritten)
        } catch (error) {
          this.unwritten = "\n" + this.unwritten
          throw error
        }
        this.unwritten = ""
      }

      spend({ id, role, time, tokens, cost }) {
        if (role === "assistant" && time.completed) this.write(id + "/usage", { is: "usage", at: time.completed, tokens, cost })
      }

      message(info) {
        if (this.messages.get(info.id)?.time.completed) return
        this.messages.set(info.id, info)
        if (info.role === "assistant" && this.turn && info.time.created >= this.turn.at) this.turn.answer = info
        this.spend(info)
      }

      part(part) {
        const info = this.messages.get(part.messageID)
        const isText = part.type === "text" && !part.synthetic && !part.ignored
        if (!info || info.summary === true) return
        if (info.role === "user") {
          if (isText || part.type === "subtask") this.prompt(info, part.text ?? part.prompt)
        } else if (this.turn && part.type === "tool") {
          this.write(part.id, { is: "tool", at: info.time.created })
        } else if (this.turn && isText && part.time?.end) {
          this.write(part.id, { is: "reply", at: part.time.end, text: part.text })
        }
      }

      prompt({ id, time }, text) {
        if (this.prompts.has(id)) return
        this.prompts.add(id)
        const answer = this.turn?.answer
        if (answer?.time.completed <= time.created && (answer.error || answer.finish !== "tool-calls")) this.end()
        this.write(id, { is: "prompt", at: time.created, opens: !this.turn, text })
        this.turn = { id, text, at: time.created, answer: answer?.time.completed ? undefined : answer }
      }

      retry({ message, next, action }) {
        if (!this.turn) return
        this.write(this.turn.id + "/retry/" + next, { is: "retry" })
        if (!action && next - Date.now() < longWait) return
        this.write(this.turn.id + "/end", { is: "limit", text: message, until: next })
        this.turn.limited = true
      }

      // The limit has ended the turn, so what opencode does when that lifts is a new one.
      resume() {
        if (!this.turn?.limited) return
        this.turn = { ...this.turn, id: this.turn.id + "/again", limited: false }
        this.write(this.turn.id, { is: "prompt", opens: true, text: this.turn.text })
      }

      // opencode says that it is idle before it has completed a message that was cut short.
      rest(failure) {
        if (this.turn && (this.turn.answer ? this.turn.answer.time.completed : failure)) this.end(failure)
      }

      end(failure) {
        const { id, at, answer } = this.turn
        const error = answer ? answer.error : failure
        const text = error?.data?.message ?? error?.name
        let record = { is: "done" }
        if (error?.name === "MessageAbortedError") record = { is: "interruption" }
        else if (error) record = { is: error.data?.statusCode === 429 ? "limit" : "failure", text }
        else if (!answer?.finish || answer.finish === "tool-calls") record = { is: "interruption" } // as by a "no"
        this.turn = undefined
        this.write(id + "/end", { ...record, at: answer?.time.completed ?? at })
      }

      remove(id) {
        if (this.prompts.delete(id)) this.write(id + "/undo", { is: "undo" })
      }
    }

    function follow(api) {
      const started = Date.now()
      const copying = inOrder(api)
      const telling = inOrder(api)
      const copies = new Map()
      const failures = new Map() // of turns that never reached the model
      const working = new Set() // by the events copied so far, which the interface's own state can be ahead of
      const [parents, setParents] = createSignal({})
      const parentOf = (id) => parents()[id] ?? api.state.session.get(id)?.parentID
      const rootOf = (id) => (parentOf(id) ? rootOf(parentOf(id)) : id)
      const busy = (id) => (api.state.session.status(id)?.type ?? "idle") !== "idle"
      const current = () => (api.route.current.name === "session" ? rootOf(api.route.current.params.sessionID) : undefined)
      const pending = (kind, id) => [id, ...Object.keys(parents()).filter((child) => rootOf(child) === id)].sort().flatMap(api.state.session[kind])[0]

      async function enter(id) {
        if (copies.has(id)) return
        const { data } = await api.client.session.messages({ sessionID: id }, { throwOnError: true })
        const copy = new Copy(id)
        copies.set(id, copy)
        const created = api.state.session.get(id)?.time.created
        for (const { info, parts } of data) {
          if (info.time.created < created) copy.seen.add(info.id + "/usage") // a fork's copy has cost nothing
          copy.message(info)
          parts.forEach((part) => copy.part(part))
        }
        if (copy.turn?.at < started) copy.end()
        settle(id)
      }

      function settle(id) {
        if (!working.has(id) && !busy(id)) copies.get(id)?.rest(failures.get(id))
      }

      function on(type, job) {
        api.event.on(type, (event) => {
          const properties = JSON.parse(JSON.stringify(event.properties)) // the interface goes on changing its own
          copying(() => job(properties))
        })
      }
      on("message.updated", ({ info }) => {
        const root = rootOf(info.sessionID)
        if (root !== info.sessionID) return copies.get(root)?.spend(info)
        copies.get(root)?.message(info)
        settle(root)
      })
      on("message.part.updated", ({ part }) => copies.get(part.sessionID)?.part(part))
      on("message.removed", ({ sessionID, messageID }) => copies.get(sessionID)?.remove(messageID))
      on("session.error", ({ sessionID, error }) => {
        failures.set(sessionID, error)
        settle(sessionID)
      })
      on("session.status", ({ sessionID, status }) => {
        if (status.type === "idle") working.delete(sessionID)
        else working.add(sessionID)
        if (status.type === "retry") copies.get(sessionID)?.retry(status)
        if (status.type === "busy") {
          failures.delete(sessionID)
          copies.get(sessionID)?.resume()
        }
        settle(sessionID)
      })
      on("session.deleted", ({ info }) => fs.rmSync(path.join(folder, info.id + ".jsonl"), { force: true }))
      api.event.on("session.created", ({ properties: { info } }) => info.parentID && setParents({ ...parents(), [info.id]: info.parentID }))

      function state(id) {
        const permission = id && pending("permission", id)
        const question = id && pending("question", id)
        if (permission) return { status: "permission", question: permission.permission + ": " + (permission.metadata?.command ?? permission.patterns.join(" ")) }
        if (question) return { status: "question", question: question.questions.map((one) => one.question).join(" ") }
        if (api.ui.dialog.open) return { status: "menu", question: "a menu is open" }
        return { status: id && busy(id) ? "busy" : "idle" }
      }

      let told
      let resumed = !process.argv.includes("--session") // it shows its home page until it has found the conversation
      createEffect(() => {
        const id = current()
        if (!api.state.ready || (!id && !resumed)) return
        if (!resumed) copying(() => sendFirstPrompt(api, id))
        resumed = true
        const payload = { session_id: id, left: api.route.current.name === "home" || undefined, ...state(id) }
        if (JSON.stringify(payload) === told) return
        told = JSON.stringify(payload)
        const copied = id && copying(() => enter(id))
        telling(async () => {
          await copied
          await callHook(payload)
        })
      })

      function reply(answer) {
        const asked = pending("permission", current())
        if (asked) api.client.permission.reply({ requestID: asked.id, reply: answer, directory: api.state.session.get(asked.sessionID)?.directory })
      }
      const keys = {
        f12: () => reply("once"),
        f11: () => reply("reject"),
        f10: () => current() && api.client.session.abort({ sessionID: current() }),
        f9: () => api.keymap.dispatchCommand("prompt.clear"),
      }
      api.keymap.registerLayer({ bindings: Object.entries(keys).map(([key, cmd]) => ({ key: "ctrl+meta+" + key, cmd: () => void cmd() })) })
    }

    async function sendFirstPrompt(api, sessionID) {
      if (process.argv.at(-2) !== "--") return
      const text = process.argv.at(-1)
      const { data } = await api.client.session.get({ sessionID }, { throwOnError: true })
      const [providerID, ...name] = process.argv.includes("--model") ? process.argv[process.argv.indexOf("--model") + 1].split("/") : []
      const model = providerID && { providerID, modelID: name.join("/") }
      await api.client.session.promptAsync({ sessionID, agent: data.agent, model, parts: [{ type: "text", text }] }, { throwOnError: true })
    }

    export default {
      id: "spawn",
      async tui(api) {
        if (claimLaunch()) createRoot(() => follow(api))
      },
    }
