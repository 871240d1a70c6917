// The official TypeScript client lists the tools, starts a graph and reads its result.
import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const home = await mkdtemp(`${tmpdir()}/mcp-`);
const client = new Client({ name: "check", version: "1" });
await client.connect(new StdioClientTransport({ command: process.env.DAG_ENGINE, args: ["mcp"], cwd: home, env: { HOME: home } }));
try {
  const { tools } = await client.listTools();
  assert(tools.some((tool) => tool.name === "workflow"));

  const workflow = async (request) => (await client.callTool({ name: "workflow", arguments: request })).structuredContent;
  const { run_id } = await workflow({ action: "start", definition: { key: "k", nodes: [{ id: "a", command: "echo hello" }] } });
  const { status, nodes } = await workflow({ action: "wait", run_id, detach: false });
  assert.deepEqual([status, nodes.a.output], ["completed", "hello"]);
  console.log(`${tools.length} tools; the graph ${status}`);
} finally {
  await client.close();
  await rm(home, { recursive: true, maxRetries: 5 });
}
