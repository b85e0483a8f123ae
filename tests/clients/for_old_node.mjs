// What the conformance suite imports and Debian 12's Node 18 lacks. No scenario uses either.
import { File } from "node:buffer";
import fs from "node:fs";
import { register } from "node:module";

globalThis.File ??= File;

// fs.globSync came with Node 22.
const widened = 'export * from "node:fs"; export { default } from "node:fs"; export let globSync;';
const hook = `export const resolve = (name, context, next) =>
  next(name === "fs" ? ${JSON.stringify(`data:text/javascript,${widened}`)} : name, context);`;

if (!fs.globSync) register(`data:text/javascript,${encodeURIComponent(hook)}`);
