// Stored graphs, by name. The types are in library.d.ts.
/** @import * as library from "./library.js" */
import { handle, workflow } from "./sdk.js";

/** @type {typeof library.load} */
export const load = async (name, options) => (await workflow({ ...options, action: "load", name })).definition;

/** @type {typeof library.start} */
export const start = (name, options) => workflow({ ...options, action: "start", name }).then(handle);
