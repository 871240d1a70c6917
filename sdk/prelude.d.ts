import type { workflow } from "./sdk.js";

declare global {
  var env: (name: string) => string | undefined;
  var read: (path: string) => Promise<string>;
  var tool: { workflow: typeof workflow };
}
