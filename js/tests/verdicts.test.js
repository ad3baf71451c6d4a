// The WebAssembly, with its 32 bits, gives each file the verdict of the command.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { parseArgs } from "node:util";

import * as sworn from "sworn";

import { flipped, Folder, ROOT } from "./support.js";

const RECORDS = process.env.SWORN_TEST_VERDICTS;
const FLAGS = "chat hide-prompt ignore-eos json".split(" ");
const VALUES =
  `model-id requests request response choice prompt prompt-file prompt-ids messages system salt
  score score-ids completion-file completion-ids max-new-tokens temperature seed top-k top-p json-schema
  chat-template-kwargs nonce threads`.split(/\s+/);
const OPTIONS = Object.fromEntries([
  ...FLAGS.map((name) => [name, { type: "boolean" }]),
  ...VALUES.map((name) => [name, { type: "string" }]),
  ...["after", "stop", "earlier"].map((name) => [name, { type: "string", multiple: true }]),
]);
/** The command says these of its own arguments and files, before the library is asked. */
const OF_THE_COMMAND =
  /For more information|cannot read|is not UTF-8|is larger than|is needed here|is not a list of messages|checked only with/;

/** With the exit code that the command would have. */
async function outcome(verifying) {
  try {
    return { code: 0, answer: await verifying };
  } catch (error) {
    if (!(error instanceof sworn.SwornError) || error instanceof sworn.EngineError) throw error;
    return { code: error instanceof sworn.Rejected ? 1 : 2, message: error.message };
  }
}

function assertFields(answer, { answers, ...json }) {
  delete json.verified;
  if (answers) {
    assert.equal(answer.length, answers.length);
    return answers.forEach((own, index) => assertFields(answer[index], own));
  }
  for (const [name, value] of Object.entries(json)) {
    const own = answer[name.replace(/_(.)/g, (_, next) => next.toUpperCase())];
    const absent = Array.isArray(own) ? [] : null;
    assert.deepEqual(typeof own === "bigint" ? Number(own) : own, value ?? absent, name);
  }
}

/** What `sworn verify` does with these arguments. */
function asCommand(args, read) {
  const { values: given, positionals } = parseArgs({ args, options: OPTIONS, strict: false });
  const of = (name, convert) => (given[name] === undefined ? undefined : convert(given[name]));
  const ids = (list) => (list.match(/\d+/g) ?? []).map(Number);
  const exact = (name) => read(name).toString();
  const document = (name) => new TextDecoder().decode(read(name));
  const [commitment, proof, ...responses] = positionals.map(read);
  const modelId = given["model-id"];
  if (given.requests || proof.subarray(0, 8).toString() === "SWORNCRT") {
    return sworn.verifyCertificate(commitment, proof, { modelId, requests: of("requests", read) });
  }
  return sworn.verify(commitment, proof, {
    modelId,
    prompt:
      given.prompt ??
      of("prompt-file", exact) ??
      of("prompt-ids", ids) ??
      of("messages", (name) => JSON.parse(document(name))),
    chat: given.chat && !given.messages,
    system: given.system,
    salt: given.salt,
    score: given.score ?? of("score-ids", ids),
    completion: of("completion-file", exact),
    completionIds: of("completion-ids", ids),
    maxNewTokens: of("max-new-tokens", Number),
    ignoreEos: given["ignore-eos"],
    temperature: of("temperature", Number),
    seed: of("seed", BigInt),
    topK: of("top-k", Number),
    topP: of("top-p", Number),
    stop: given.stop,
    jsonSchema: of("json-schema", document),
    chatTemplateKwargs: given["chat-template-kwargs"],
    nonce: given.nonce,
    after: given.after?.map(read),
    request: of("request", read),
    response: of("response", read),
    choice: of("choice", Number),
    earlier: given.earlier?.map((name, index) => [read(name), responses[index]]),
  });
}

/**
 * Without the files' names and the quotes, which the two write differently. A template's size past
 * 32 bits is an invalid operation here, and too much work there.
 */
function gist(message) {
  return message
    .replace(/invalid operation on line \d+|it passes the limits on work for these messages/, "")
    .replace(/(an|the) earlier proof[^:]*:/, "")
    .replace(/, with the code.*/, "")
    .replace(/line (\d+) of \S+( requests)?/, "line $1")
    .split(/(: )?["`\\]/)[0];
}

const skip = !RECORDS && "SWORN_TEST_VERDICTS names no folder that the command's tests have filled";

test("each run of verify in the command's tests ends the same here", { skip }, async (t) => {
  const counts = [0, 0, 0];
  const differences = [];
  for (const name of fs.readdirSync(RECORDS).filter((own) => own.endsWith(".json"))) {
    const {
      arguments: args,
      files,
      code,
      stdout,
      stderr,
    } = JSON.parse(fs.readFileSync(join(RECORDS, name)));
    if (code === 2 && OF_THE_COMMAND.test(stderr)) continue;
    const read = (word) => fs.readFileSync(join(RECORDS, files[word]));
    try {
      const own = await outcome(asCommand(args, read));
      assert.equal(own.code, code, own.message);
      if (code !== 0) assert.ok(gist(stderr).includes(gist(own.message)), own.message);
      else if (args.includes("--json")) assertFields(own.answer, JSON.parse(stdout));
    } catch (error) {
      differences.push(`${args.join(" ")}\n  ${stderr.trim()}\n  ${error}`);
    }
    counts[code] += 1;
  }
  t.diagnostic(`${counts[0]} accepted, ${counts[1]} rejected, ${counts[2]} with no verdict`);
  assert.deepEqual(differences, []);
  assert.ok(counts.every((count) => count >= 50));
});

async function compare(folder, ...args) {
  const { code, json } = folder.attempt("verify", ...args);
  const own = await outcome(asCommand(args, (name) => folder.read(name)));
  assert.equal(own.code, code, `${args}: ${own.message} against ${json.error}`);
  if (code === 0) assertFields(own.answer, json);
  return code;
}

test("each fixture's proof has the command's verdict under each commitment beside it", async (t) => {
  const folders = ["crates/verifier/fixtures", "crates/sworn/tests/released"].map((name) =>
    join(ROOT, name),
  );
  const all = folders.flatMap((top) =>
    fs.readdirSync(top, { recursive: true }).map((name) => join(top, name)),
  );
  const [folder, codes] = [new Folder(), []];
  for (const commitment of all.filter((name) => name.endsWith(".commitment"))) {
    const proofs = all.filter(
      (name) => /\.(proof|pack)$/.test(name) && dirname(name) === dirname(commitment),
    );
    for (const proof of proofs) {
      codes.push(await compare(folder, commitment, proof));
      if (
        codes.at(-1) !== 2 ||
        !/link/.test(folder.attempt("verify", commitment, proof).json.error)
      )
        continue;
      for (const earlier of proofs)
        codes.push(await compare(folder, commitment, proof, "--after", earlier));
    }
  }
  t.diagnostic(
    `${codes.length} pairs, of which ${codes.filter((code) => code === 0).length} are accepted`,
  );
  assert.deepEqual(new Set(codes), new Set([0, 1, 2]));
});

/** Where each section starts and ends, after a file's kind and version. */
function section(file, index) {
  const start = (index === 0 ? 12 : section(file, index - 1).end) + 4;
  return { start, end: start + file.readUInt32LE(start - 4) };
}

/** The file with 2^32 added to one byte of a section, as if that were a whole number of postcard's. */
function widened(file, { start, end }, at) {
  const number = Buffer.from([file[at] | 0x80, 0x80, 0x80, 0x80, 0x10]);
  const changed = Buffer.concat([file.subarray(0, at), number, file.subarray(at + 1)]);
  changed.writeUInt32LE(end - start + 4, start - 4);
  return changed;
}

test("a number that passes 32 bits, a changed byte and a cut get the command's verdict", async () => {
  const folder = Folder.committed();
  const [commitment, proof] = [
    folder.read("m.commitment"),
    folder.prove("a.proof", "--prompt-ids 1 --max-new-tokens 1"),
  ];
  const [program, header] = [section(commitment, 1), section(proof, 0)];
  const places = ({ start, end }, count) => {
    const step = process.env.SWORN_TEST_EVERY_BYTE ? 1 : Math.ceil((end - start) / count);
    return Array.from(
      { length: Math.ceil((end - start) / step) },
      (_, index) => start + index * step,
    );
  };
  for (const at of places(program, 150)) {
    await compare(folder, folder.write("x", widened(commitment, program, at)), "a.proof");
  }
  const proofs = [
    ...places(header, 40).map((at) => widened(proof, header, at)),
    ...[0, 8, 12, header.end, header.end + 99, proof.length - 1].flatMap((at) => [
      flipped(proof, at),
      proof.subarray(0, at),
    ]),
  ];
  for (const changed of proofs)
    assert.notEqual(await compare(folder, "m.commitment", folder.write("x", changed)), 0);
});
