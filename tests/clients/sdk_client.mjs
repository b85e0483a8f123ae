// One task from plan to diff, through the TypeScript SDK. Its argument is a transport's settings.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const { url, headers, ...program } = JSON.parse(process.argv.at(-1));
const client = new Client({ name: "sdk-client", version: "1" });
await client.connect(
  url
    ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
    : new StdioClientTransport(program),
);

async function call(name, args) {
  const result = await client.callTool({ name, arguments: args });
  if (result.isError) throw new Error(result.content[0].text);
  return JSON.parse(result.content[0].text);
}

const { tools } = await client.listTools();
const { plan_id } = await call("save_plan", { title: "Greet", content: "Greet the world." });
const request = { plan_id, agent: "greeter", repo_path: "app", verify_commands: ["true"] };
const { task_id } = await call("create_task", request);
let waited;
do waited = await call("wait_for_task", { task_id });
while (!waited.terminal);
const diff = await call("get_diff", { task_id });
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), waited, diff }));
await client.close();
