// The conformance suite imports fs.globSync, which came with Node 22. No scenario calls it.
import fs from "node:fs";
import { register } from "node:module";

const widened = 'export * from "node:fs"; export { default } from "node:fs"; export let globSync;';
const hook = `export const resolve = (name, context, next) =>
  next(name === "fs" ? ${JSON.stringify(`data:text/javascript,${widened}`)} : name, context);`;

if (!fs.globSync) register(`data:text/javascript,${encodeURIComponent(hook)}`);
