import { execSync } from "node:child_process";

/** The system's Chromium, or the one that CHROMIUM names: no browser is downloaded. */
export const launchOptions = {
  executablePath: process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim(),
};
