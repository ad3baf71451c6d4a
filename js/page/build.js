// Writes the page as one file: `node build.js DIST OUTPUT`, where DIST is the npm package's folder.

import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { buildSync } from "esbuild";

const [dist, output] = process.argv.slice(2);
const own = (name) => join(import.meta.dirname, name);

/** It is not minified, so that anyone can read what the page does. */
function bundle(entry, define = {}) {
  const options = { bundle: true, write: false, charset: "utf8", absWorkingDir: own("..") };
  return buildSync({ ...options, entryPoints: [own(entry)], define }).outputFiles[0].text;
}

function allowed(source) {
  return `'sha256-${createHash("sha256").update(source).digest("base64")}'`;
}

// The worker is handed its WebAssembly, so it never asks where it was loaded from.
const worker = bundle("worker.ts", { "import.meta.url": "undefined" });
const script = bundle("main.ts", { WORKER_SOURCE: JSON.stringify(worker) });
const style = readFileSync(own("style.css"), "utf8");
const packed = gzipSync(readFileSync(join(dist, "sworn.wasm")), { level: 9 }).toString("base64");
const licences = ["LICENSE-MIT", "THIRD-PARTY.txt"].map((name) => readFileSync(join(dist, name)));
const parts = {
  // The browser itself then refuses every request, and all code but this.
  policy: [
    "default-src 'none'",
    `script-src ${allowed(script)} 'wasm-unsafe-eval'`,
    `style-src ${allowed(style)}`,
    "worker-src blob:",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; "),
  version: JSON.parse(readFileSync(own("../package.json"), "utf8")).version,
  licences: licences.join("\n").replaceAll("&", "&amp;").replaceAll("<", "&lt;"),
  style: `<style>${style}</style>`,
  scripts: `<script id="wasm" type="text/plain">${packed}</script>\n<script>${script}</script>`,
};
const template = readFileSync(own("index.html"), "utf8");
writeFileSync(
  output,
  template.replace(/\{\{(\w+)\}\}/g, (_, name) => parts[name]),
);
