// A chat host, as small as the official AppBridge allows. The test provides callTool.
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

window.told = [];
window.showCard = async (html, input, result) => {
  const frame = document.createElement("iframe");
  frame.sandbox = "allow-scripts";
  frame.style = "display: block; width: 100%; border: 0";
  document.body.style.margin = 0;
  document.body.replaceChildren(frame);
  await window.bridge?.close();
  const can = { serverTools: {}, updateModelContext: { text: {} } };
  const bridge = new AppBridge(null, { name: "host", version: "1" }, can, { hostContext: { theme: "light" } });
  bridge.oncalltool = params => window.callTool(params.name, params.arguments);
  bridge.onsizechange = ({ height }) => frame.style.height = `${height}px`;
  bridge.onupdatemodelcontext = async ({ content }) => (window.told.push(content[0].text), {});
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: input });
    await bridge.sendToolResult(result);
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html;
  window.bridge = bridge;
};
