// A server on the official SDK that speaks only the 2026-07-28 revision: over HTTP if PORT is set, and else over stdio.
const { createServer } = require("node:http");
const { toNodeHandler } = require("@modelcontextprotocol/node");
const { McpServer, createMcpHandler, inputRequired } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");

const text = (said) => ({ content: [{ type: "text", text: said }] });
let hasGrown = false;
let httpHandler;

function book(_, context) {
  const answer = context.mcpReq.inputResponses?.form;
  if (answer) {
    return text(`${answer.action} ${answer.content?.seats}`);
  }
  const form = inputRequired.elicit({ message: "How many?", requestedSchema: z.object({ seats: z.number() }) });
  return inputRequired({ inputRequests: { form } });
}

// Over HTTP, each request gets a new server.
function makeServer() {
  const server = new McpServer({ name: "rail", version: "1" }, { instructions: "Count seats before you book." });
  const addSprout = () => server.registerTool("sprout", {}, () => text("sprouted"));
  // Over HTTP, the client has to repeat the first number in a header.
  const numbers = z.object({ a: z.int().meta({ "x-mcp-header": "First" }), b: z.int() });
  server.registerTool("sum", { inputSchema: numbers }, ({ a, b }) => text(`${a + b}`));
  server.registerTool("book", { inputSchema: z.object({}) }, book);
  server.registerTool("grow", {}, () => {
    hasGrown = true;
    addSprout();
    httpHandler?.notify.toolsChanged();
    return text("grown");
  });
  if (hasGrown) {
    addSprout();
  }
  server.registerResource("Timetable", "rail://timetable", {}, (uri) => ({
    contents: [{ uri: uri.href, text: "Trains leave at nine." }],
  }));
  return server;
}

if (process.env.PORT) {
  httpHandler = createMcpHandler(makeServer, { legacy: "reject" });
  createServer(toNodeHandler(httpHandler)).listen(Number(process.env.PORT), "127.0.0.1");
} else {
  serveStdio(makeServer, { legacy: "reject" });
}
