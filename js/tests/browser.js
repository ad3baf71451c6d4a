// Chromium, from PATH or from SWORN_TEST_CHROMIUM.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";

import { chromium } from "playwright-core";

// Without these it would call its maker's servers.
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export async function launch() {
  const places = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.SWORN_TEST_CHROMIUM ?? places.find(existsSync);
  if (!executablePath)
    throw new Error("install Chromium, or name its program in SWORN_TEST_CHROMIUM");
  const browser = await chromium.launch({ executablePath, headless: true, args: FLAGS });
  after(() => browser.close());
  return browser;
}
