// Drives `crush acp` with the official client, and prints what it saw as JSON.
const { spawn } = require("node:child_process");
const path = require("node:path");
const { Readable, Writable } = require("node:stream");
const acp = require("@agentclientprotocol/sdk");
const Ajv = require("ajv/dist/2020");
const schema = require(path.join(process.env.NODE_PATH, "@agentclientprotocol/sdk/schema/v1/schema.json"));

const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(schema, "acp");
const seen = { stops: [], asked: [], kinds: [], invalid: [] };
const methodsById = new Map();

// The schema's top level takes any object as an extension, so each message is held to its method's own type.
function validate(message) {
  const method = message.method ?? methodsById.get(message.id);
  const fits = ([name, type]) => type["x-method"] === method && name.endsWith("Response") === !message.method;
  const [name] = Object.entries(schema.$defs).find(fits);
  if (!ajv.validate(`acp#/$defs/${name}`, message.params ?? message.result)) {
    seen.invalid.push([message, ajv.errorsText()]);
  }
}

function tap(look) {
  return new TransformStream({
    transform(message, stream) {
      look(message);
      stream.enqueue(message);
    },
  });
}

async function main() {
  const agent = spawn(process.argv[2], ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
  const wire = acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout));
  const outgoing = tap((message) => message.method && methodsById.set(message.id, message.method));
  outgoing.readable.pipeTo(wire.writable).catch(() => {});
  let onText = () => {};
  await acp
    .client({ name: "interop" })
    .onRequest("session/request_permission", ({ params }) => {
      seen.asked.push(params.toolCall);
      const { optionId } = params.options.find((option) => option.kind === "allow_once");
      return { outcome: { outcome: "selected", optionId } };
    })
    .onNotification("session/update", ({ params: { update } }) => {
      seen.kinds.push(update.sessionUpdate);
      if (update.sessionUpdate === "agent_message_chunk" && update.content.text.includes("End")) onText();
    })
    .connectWith({ writable: outgoing.writable, readable: wire.readable.pipeThrough(tap(validate)) }, async (peer) => {
      await peer.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} });
      const place = { cwd: process.cwd(), mcpServers: [] };
      const { sessionId } = await peer.request("session/new", place);
      onText = () => peer.notify("session/cancel", { sessionId });
      for (const text of ["Fix the typo", "Go on"]) {
        seen.stops.push((await peer.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] })).stopReason);
      }
      onText = () => {};
      await peer.request("session/set_mode", { sessionId, modeId: "plan" });
      await peer.request("session/set_config_option", { sessionId, configId: "mode", value: "ask" });
      await peer.request("session/list", {});
      await peer.request("session/close", { sessionId });
      await peer.request("session/load", { sessionId, ...place });
    });
  agent.stdin.end();
  console.log(JSON.stringify(seen));
}

main();
