// For `node --import`: the globals that an agent's evaluation cell has.
import { readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { workflow } from "./sdk.js";

process.env.OMO_DAG_SDK_ROOT ||= dirname(fileURLToPath(import.meta.url));

globalThis.env = (name) => process.env[name];
globalThis.read = (path) => readFile(path, "utf8");
globalThis.tool = { workflow };
