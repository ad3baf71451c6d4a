// The tarball, installed in an empty project: the manual's examples, its types, and a browser.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { buildSync } from "esbuild";

import { launch } from "./browser.js";
import { Folder, listen, nextTurn, REPLY, ROOT, user } from "./support.js";

const folder = Folder.committed();
const run = (program, words, env = {}) =>
  execFileSync(program, words, {
    cwd: folder.root,
    env: { ...process.env, ...env },
    encoding: "utf8",
    stdio: "pipe",
  });
const tarball = process.env.SWORN_TEST_TARBALL ?? run("npm", ["pack", join(ROOT, "js")]).trim();
folder.write("package.json", '{"type": "module"}');
run("npm", ["install", "--offline", "--no-audit", "--no-fund", folder.path(tarball)]);

const question = user("Why is the sky blue?");
folder.write("smol.commitment", folder.read("m.commitment"));
folder.write("answer.proof", folder.proveChat("1.proof", question, "--nonce=2f9c"));
folder.proveChat("2.proof", nextTurn(question, REPLY, "And at dusk?"), "--after=1.proof");
folder.write("requests", '{"prompt": "Snow is", "score": " white"}');
folder.prove("snow.certificate", "--requests requests");
const manual = readFileSync(join(ROOT, "docs/javascript.md"), "utf8");
const examples = [...manual.matchAll(/```js\n([^]*?)```/g)].map((match) => match[1]).join("");

test("its version is the command's", () => {
  const { version } = JSON.parse(folder.read("node_modules/sworn/package.json"));
  assert.match(
    readFileSync(join(ROOT, "Cargo.toml"), "utf8"),
    new RegExp(`^version = "${version}"`, "m"),
  );
});

test("it has the licences of the crates in it", () => {
  const licences = folder.read("node_modules/sworn/dist/THIRD-PARTY.txt").toString();
  assert.match(licences, /^From .*curve25519-dalek.*:\n\nCopyright/m);
});

test("the manual's examples run", async (t) => {
  const env = { OPENAI_BASE_URL: await folder.serve(t), OPENAI_API_KEY: "secret" };
  const printed = run(process.execPath, [folder.write("examples.js", examples)], env);
  assert.match(
    printed,
    /It is sunny[^]*nonce is not the expected one[^]*[1-9]\d* tokens were reused[^]*white/,
  );
  assert.ok(folder.read("sky.proof").length > 0);
});

test("its types accept a true call and refuse a false one", () => {
  const source = `import { Client, verify } from "sworn";
    const bytes = new Uint8Array();
    const answer = await verify(bytes, bytes, { prompt: [{ role: "user", content: "a" }], seed: 1n });
    export const reply: string | null = answer.reply;
    await new Client("", bytes).chat([{ role: "assistant", tool_calls: [] }], { topK: 1 });
    // @ts-expect-error
    await verify(bytes, bytes, { max_new_tokens: 1 });`;
  const options = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022"];
  assert.equal(
    run(join(ROOT, "js/node_modules/.bin/tsc"), [...options, folder.write("use.ts", source)]),
    "",
  );
});

test("a browser runs it as it is and bundled, and its client too", async (t) => {
  const stdin = { contents: 'export * from "sworn"', resolveDir: folder.root };
  buildSync({
    stdin,
    bundle: true,
    format: "esm",
    platform: "browser",
    outfile: folder.path("bundle.js"),
  });
  const origin = await listen(t, ({ url }, outgoing) => {
    const type = url.endsWith(".js") ? "text/javascript" : "text/html";
    outgoing
      .writeHead(200, { "Content-Type": type })
      .end(["/", "/favicon.ico"].includes(url) ? "" : folder.read(`.${url}`));
  });
  const page = await (await launch()).newPage();
  await page.goto(origin);
  const replies = await page.evaluate(
    async ([url, messages]) => {
      const read = async (path) => (await fetch(path)).arrayBuffer();
      const [plain, bundled] = [
        await import("/node_modules/sworn/dist/index.js"),
        await import("/bundle.js"),
      ];
      bundled.useWasm(await read("/node_modules/sworn/dist/sworn.wasm"));
      const client = new bundled.Client(url, await read("/m.commitment"), { apiKey: "secret" });
      const first = await client.chat(messages, { onText() {} });
      const next = await client.chat([
        ...messages,
        { role: "assistant", content: first.reply },
        ...messages,
      ]);
      const answer = await plain.verify(await read("/m.commitment"), await read("/1.proof"));
      return [answer.reply, next.reply, next.reusedTokens > 0];
    },
    [await folder.serve(t, `--allow-origin=${origin}`), question],
  );
  assert.deepEqual(replies, [REPLY, REPLY, true]);
});
