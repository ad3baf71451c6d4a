// Tiny checkpoints, and the `sworn` command that makes the tests' files from them.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";

export const ROOT = resolve(import.meta.dirname, "../..");
export const SWORN =
  process.env.SWORN_TEST_BINARY ??
  resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug/sworn");
export const SALT = "8f14e45fceea167a5a36dedd4bea2543";
export const REPLY = "It is sunny.";
const TEMPLATE = "{% for m in messages %}<{{ m.role }}>{{ m.content }}</>{% endfor %}<tell>";

export function user(content) {
  return [{ role: "user", content }];
}

export function nextTurn(messages, reply, question) {
  return [...messages, { role: "assistant", content: reply }, ...user(question)];
}

export class Folder {
  root = fs.mkdtempSync(join(tmpdir(), "sworn-"));

  constructor() {
    after(() => fs.rmSync(this.root, { recursive: true }));
  }

  /** With `m.key` and `m.commitment` of a model that answers each chat with `REPLY`. */
  static committed(template = TEMPLATE) {
    const folder = new Folder();
    fs.cpSync(join(ROOT, "crates/cli/tests/fixtures/scripted"), folder.path("model"), {
      recursive: true,
    });
    folder.write("model/chat_template.jinja", template);
    folder.run("commit model -o m");
    return folder;
  }

  path(name) {
    return resolve(this.root, name);
  }

  read(name) {
    return fs.readFileSync(this.path(name));
  }

  write(name, contents) {
    fs.writeFileSync(this.path(name), contents);
    return this.path(name);
  }

  /** The exit code and the JSON. `line` is split at spaces. */
  attempt(line, ...words) {
    const env = { ...process.env, CUDA_VISIBLE_DEVICES: "", HF_HUB_OFFLINE: "1" };
    const run = spawnSync(SWORN, [...line.split(" "), ...words, "--json"], {
      cwd: this.root,
      env,
      encoding: "utf8",
    });
    if (!run.stdout) throw run.error ?? new Error(run.stderr);
    return { code: run.status, json: JSON.parse(run.stdout) };
  }

  run(line, ...words) {
    const { code, json } = this.attempt(line, ...words);
    if (code !== 0) throw new Error(json.error);
    return json;
  }

  prove(name, line, ...words) {
    this.run(`prove m.key -o ${name} ${line}`, ...words);
    return this.read(name);
  }

  proveChat(name, messages, ...words) {
    this.write("chat.json", JSON.stringify(messages));
    return this.prove(name, "--messages chat.json", ...words);
  }

  /** The URL of `sworn serve`, whose API key is `secret`. */
  async serve(test, ...options) {
    const words = [
      "serve",
      "m.key",
      "--port=0",
      "--device=cpu",
      "--prove=on-demand",
      "--json",
      ...options,
    ];
    const env = { ...process.env, SWORN_API_KEY: "secret" };
    const server = spawn(SWORN, words, {
      cwd: this.root,
      env,
      stdio: ["ignore", "pipe", "ignore"],
    });
    const ended = once(server, "exit");
    test.after(() => (server.kill("SIGKILL"), ended));
    for await (const line of createInterface(server.stdout)) return JSON.parse(line).url;
    throw new Error("the server did not start");
  }
}

/** The URL of a server on loopback. */
export async function listen(test, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  test.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export function flipped(bytes, at = bytes.length - 40) {
  return Buffer.from(bytes).fill(bytes[at] ^ 1, at, at + 1);
}
