// Agent Intercom's plugin for OpenCode. `agent-intercom setup` writes this file, and `setup --remove` deletes it.
//
// It adds our MCP servers, and passes what happens in OpenCode to the intercom's server, which decides everything.
// OpenCode runs the default export beside its sessions, and `tui` in the thread that draws the window.
import { existsSync, mkdtempSync, rmSync } from "node:fs"
import { createServer } from "node:net"
import { homedir, tmpdir } from "node:os"
import { createInterface } from "node:readline"

const id = "agent-intercom"
const installed = `${homedir()}/.local/share/${id}`
const answerPatience = 10_000
const events = /^(session\.(created|updated|status|error|compacted)|(permission|question)\.(asked|replied|rejected))$/

// The user's own entries and rules win. OpenCode follows the last rule that matches, so ours go first.
function configure(config, socket) {
  const launcher = `${installed}/source/plugin/launch`
  config.mcp ??= {}
  for (const name of [id, "grove"]) {
    const command = existsSync(launcher) ? [launcher, name, "mcp"] : [`${installed}/bin/${name}`, "mcp"]
    config.mcp[name] = { type: "local", command, ...config.mcp[name] }
  }
  config.mcp[id].environment = { ...config.mcp[id].environment, AGENT_INTERCOM_OPENCODE_SOCKET: socket }
  config.skills = { ...config.skills, paths: [`${installed}/source/skills`, ...(config.skills?.paths ?? [])] }

  const theirs = Object.entries(config.permission ?? {})
  const ours = [[`${id}_*`, "ask"], [`${id}_intercom_*`, "allow"], [`${id}_task_status`, "allow"]]
  // A leading "ask about everything" is a default, to which approval in advance is the exception.
  const askByDefault = theirs[0]?.[0] === "*" && theirs[0][1] === "ask" ? theirs.splice(0, 1) : []
  const unclaimed = ours.filter(([tool]) => !config.permission?.[tool])
  config.permission = Object.fromEntries([...askByDefault, ...unclaimed, ...theirs])
}

// The session is put on screen before its first turn, or it would run unseen.
async function prompt(client, { session, text, agent, model, variant }) {
  if (!session) {
    session = (await client.session.create({ body: {} })).data.id
    await client.tui.publish({ body: { type: "tui.session.select", properties: { sessionID: session } } })
  }
  const parts = [{ type: "text", text, synthetic: true }]
  await client.session.promptAsync({ path: { id: session }, body: { agent, model, variant, parts }, throwOnError: true })
}

async function server({ client }) {
  const folder = mkdtempSync(`${tmpdir()}/${id}-`)
  const channel = new BroadcastChannel(id)
  const waiting = new Map()
  let intercom
  let serial = 0

  const tell = (message) => intercom?.write(`${JSON.stringify(message)}\n`)
  // A server that is missing or stuck decides nothing, and must not hold up a turn.
  const ask = (message) =>
    new Promise((resolve) => {
      if (!intercom) return resolve({})
      const number = ++serial
      const timer = setTimeout(() => waiting.get(number)({}), answerPatience)
      waiting.set(number, (answer) => {
        clearTimeout(timer)
        waiting.delete(number)
        resolve(answer)
      })
      tell({ ...message, number })
    })

  const listener = createServer((connection) => {
    intercom = connection
    connection.on("close", () => {
      if (intercom !== connection) return
      intercom = undefined
      for (const answer of waiting.values()) answer({})
    })
    const lines = createInterface({ input: connection })
    lines.on("error", () => connection.destroy())
    lines.on("line", (line) => {
      const message = JSON.parse(line)
      const failed = (error) => tell({ type: "prompt.failed", sessionID: message.prompt.session, text: String(error?.message) })
      if (message.prompt) prompt(client, message.prompt).catch(failed)
      else if (message.look) channel.postMessage({ look: message.look })
      else waiting.get(message.number)?.(message.answer ?? {})
    })
    channel.postMessage({ look: 0 })
  })
  listener.on("error", () => {}).listen(`${folder}/socket`).unref()
  channel.onmessage = ({ data }) => data.type && tell(data)
  channel.unref()

  return {
    config: async (config) => configure(config, `${folder}/socket`),
    event: async ({ event: { type, properties } }) => {
      if (events.test(type)) tell({ type, ...properties })
    },
    "chat.message": async ({ sessionID }, { message: { agent, model }, parts }) => {
      const { data: info } = await client.session.get({ path: { id: sessionID } })
      const typed = parts.some((part) => !part.synthetic && !part.ignored)
      await ask({ type: "message", sessionID, info, typed, text: parts[0]?.text, picked: { agent, model, variant: model?.variant } })
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => tell({ type: "text", sessionID, text }),
    "tool.execute.before": async (call, { args }) => {
      const { refuse } = await ask({ type: "tool.before", ...call, args })
      if (refuse) throw new Error(refuse)
    },
    "tool.execute.after": async (call, result) => {
      const { say } = await ask({ type: "tool.after", ...call })
      if (!say || !result) return
      if (result.content) result.content.push({ type: "text", text: say })
      else result.output += `\n\n${say}`
    },
    dispose: async () => {
      listener.close()
      channel.close()
      rmSync(folder, { recursive: true, force: true })
    },
  }
}

// Only the window knows which session it shows, and which agent and model the user has picked for the next prompt.
async function watchWindow(api) {
  const { createEffect, getOwner } = await import("solid-js") // OpenCode supplies it.
  const channel = new BroadcastChannel(id)
  api.lifecycle.onDispose(() => channel.close())
  const app = () => {
    // The plugin API leaves the picks out, so they are looked for among the window's shared state.
    const shared = getOwner()?.context ?? {}
    const picks = Reflect.ownKeys(shared).map((key) => shared[key]).find((value) => value?.agent?.current && value?.model?.current)
    const report = (look) => {
      const { name, params } = api.route.current
      const info = name === "session" ? api.state.session.get(params.sessionID) : undefined
      const picked = { agent: picks?.agent.current()?.name, model: picks?.model.current(), variant: picks?.model.variant?.current() }
      // The state is a proxy, which cannot be posted.
      channel.postMessage(JSON.parse(JSON.stringify({ type: "screen", look, route: name, info, picked })))
    }
    channel.onmessage = ({ data }) => data.type || report(data.look)
    createEffect(() => report())
    return null
  }
  api.slots.register({ slots: { app } })
}

export const tui = { id, tui: watchWindow }
export default { id, server }
