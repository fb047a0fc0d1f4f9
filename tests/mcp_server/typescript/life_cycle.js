// Works one task through an official TypeScript SDK, and prints what it saw.
const { SDK, MCP_URL, WORKER_TOKEN, REVIEWER_TOKEN } = process.env;
const { Client, StreamableHTTPClientTransport } =
  SDK === "1"
    ? {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      }
    : await import("@modelcontextprotocol/client");

async function connect(token) {
  const client = new Client({ name: "test", version: "1" }, SDK === "1" ? {} : { versionNegotiation: { mode: "auto" } });
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  const transport = new StreamableHTTPClientTransport(new URL(MCP_URL), { requestInit });
  await client.connect(transport);
  const { tools } = await client.listTools();
  async function call(name, args) {
    const result = await client.callTool({ name, arguments: args });
    return result.isError ? JSON.parse(result.content[0].text) : result.structuredContent;
  }
  return { client, call, protocol: transport.protocolVersion, tools: tools.map((tool) => tool.name) };
}

const [worker, reviewer] = [await connect(WORKER_TOKEN), await connect(REVIEWER_TOKEN)];
const revision = "a1b2c3d";
await worker.call("task_create", { title: "Ship it", criteria: ["Works"] });
const { task, attempt } = await worker.call("task_claim_next", {});
const steps = [
  await worker.call("task_checkpoint", { task, attempt, version: 2, checkpoint: "Half", next_step: "Test" }),
  await worker.call("task_submit", {
    task, attempt, version: 3, revision,
    evidence: [{ criterion: 0, check: "npm test", status: "pass", revision }],
  }),
  await worker.call("task_approve", { task, version: 4, revision }),
  await reviewer.call("task_approve", { task, version: 4, revision }),
];
console.log(JSON.stringify({
  protocol: worker.protocol,
  tools: worker.tools,
  steps: steps.map((step) => step.rule ?? step.state),
}));
await Promise.all([worker.client.close(), reviewer.client.close()]);
