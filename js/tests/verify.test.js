// What the package adds to the verifier: its forms of input, its answers and its errors.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";

import { Commitment, SwornError, verify, verifyCertificate } from "sworn";

import { flipped, Folder, nextTurn, REPLY, SALT, user } from "./support.js";

const folder = Folder.committed();
const commitment = folder.read("m.commitment");
const messages = user("Is it é or 🙂?");
const proof = folder.proveChat("1.proof", messages);
const later = nextTurn(messages, REPLY, "b");
const second = folder.proveChat("2.proof", later, "--after", "1.proof");
const last = nextTurn(later, REPLY, "c");
const third = folder.proveChat("3.proof", last, "--after", "2.proof");

test("bytes in any form give one answer, with the chat's messages", async () => {
  const answer = await verify(commitment, proof, { prompt: messages, completion: REPLY });
  const chat = [...messages, { role: "assistant", content: REPLY }];
  assert.deepEqual(
    answer.messages,
    chat.map((own) => ({ ...own, reasoning: null })),
  );
  assert.deepEqual(answer.proof, new Uint8Array(proof));
  const loaded = await Commitment.from(new Uint8Array(commitment).buffer);
  assert.deepEqual([loaded.modelId, loaded.context], [answer.modelId, 1024]);
  assert.deepEqual(
    await verify(loaded, Buffer.concat([commitment, proof]).subarray(commitment.length)),
    answer,
  );
});

test("the caller's bytes and options may change while a call waits", async () => {
  const [bytes, prompt] = [Buffer.from(proof), structuredClone(messages)];
  const waiting = verify(commitment, bytes, { prompt });
  bytes.fill(0);
  prompt.pop();
  assert.equal((await waiting).reply, REPLY);
});

test("each failure has its class, and no message can steer a terminal", async () => {
  const notice = Buffer.from(JSON.stringify({ error: { message: "\x1b[2J", code: "gone" } }));
  await assert.rejects(verify(commitment, flipped(proof)), { name: "Rejected" });
  await assert.rejects(verify(proof, commitment), { name: "FileError" });
  await assert.rejects(verify(commitment, notice), {
    name: "ServerError",
    code: "gone",
    message: /^[ -~]+$/,
  });
  await assert.rejects(verify(commitment, "1.proof"), {
    name: "TypeError",
    message: /read a file/,
  });
  await assert.rejects(verify(commitment, new Uint8Array(2 ** 30 + 1)), {
    name: "FileError",
    message: /sworn verify/,
  });
  await assert.rejects(verify(commitment, proof, { "\u202e": 1 }), { message: /\\u\{202e\}/ });
});

test("no expectation is passed over or rounded", async () => {
  const refused = [
    [{ max_new_tokens: 3 }, /"max_new_tokens" is no option/],
    ["a prompt", /plain object/],
    [messages, /plain object/],
    [new Map([["nonce", "a"]]), /plain object/],
    [Promise.resolve({}), /plain object/],
    [{ prompt: "\ud800" }, /lone surrogate/],
    [{ prompt: Buffer.from("a") }, /decode them/],
    [{ prompt: [1.5] }, /token id/],
    [{ prompt: [1], chat: true }, /must be a string/],
    [{ temperature: NaN }, /temperature/],
    [{ seed: 2 ** 53 }, /bigint/],
    [{ ignoreEos: "no" }, /true or false/],
    [{ request: { prompt: "a", temperature: NaN } }, /NaN/],
    [{ response: new Response("{}") }, /read first/],
    [{ earlier: [["{}"]] }, /a request and its response/],
    [{ modelId: "" }, /64 hex digits/],
  ];
  for (const [expected, message] of refused) {
    await assert.rejects(verify(commitment, proof, expected), { name: "RequestError", message });
  }
});

test("a seed of 64 bits stays exact", async () => {
  const seed = 2n ** 64n - 1n;
  const sampled = folder.prove(
    "s.proof",
    `--prompt a --max-new-tokens 1 --temperature 1 --seed ${seed}`,
  );
  assert.equal((await verify(commitment, sampled, { seed })).seed, seed);
  await assert.rejects(verify(commitment, sampled, { seed: seed - 1n }), {
    name: "Rejected",
    message: /seed/,
  });
});

test("an answer stands for its chain, and a copy of it for nothing", async () => {
  const answer = await verify(commitment, second, { after: proof });
  await assert.rejects(verify(commitment, third), {
    name: "MissingLinkError",
    proofId: answer.proofId,
  });
  await assert.rejects(verify(commitment, third, { after: second }), {
    proofId: answer.earlierProofId,
  });
  await assert.rejects(verify(commitment, third, { after: { ...answer } }), {
    name: "RequestError",
  });
  for (const after of [answer, [second, proof]]) {
    assert.ok((await verify(commitment, third, { prompt: last, after })).reusedTokens > 0);
  }
});

test("a hidden prompt opens with its salt, which no log of the answer shows", async () => {
  const hidden = folder.proveChat("h.proof", messages, "--hide-prompt", "--salt", SALT);
  const closed = await verify(commitment, hidden);
  assert.deepEqual(
    [closed.prompt, closed.messages, closed.promptIds, closed.reply],
    [null, null, [], REPLY],
  );
  const opened = await verify(commitment, hidden, { prompt: messages, salt: SALT });
  assert.deepEqual([opened.salt, opened.messages[0].content], [SALT, messages[0].content]);
  assert.ok(!(inspect(opened) + JSON.stringify(opened)).includes(SALT));
});

test("bodies are taken as bytes, text, JSON or chunks", async (t) => {
  const [url, headers] = [
    await folder.serve(t),
    { Authorization: "Bearer secret", "Content-Type": "application/json" },
  ];
  const exchanges = [
    ["chat/completions", { messages }],
    ["chat/completions", { messages, stream: true }],
    ["responses", { input: "a", stream: true }],
  ];
  for (const [path, request] of exchanges) {
    const text = await (
      await fetch(`${url}/${path}`, { method: "POST", headers, body: JSON.stringify(request) })
    ).text();
    const parse = (own) =>
      request.stream
        ? own.match(/(?<=^data: )\{.*/gm).map((line) => JSON.parse(line))
        : JSON.parse(own);
    const end = [parse(text)].flat().at(-1);
    const own = await (
      await fetch(`${url}/proofs/${(end.response ?? end).id}?wait=500`, { headers })
    ).arrayBuffer();
    for (const response of [text, Buffer.from(text), parse(text)]) {
      assert.equal((await verify(commitment, own, { request, response })).reply, REPLY);
    }
    const response = parse(text.replaceAll("sunny", "rainy"));
    await assert.rejects(verify(commitment, own, { request, response }), { name: "Rejected" });
  }
});

test("a certificate answers just its requests, as a list or as their file", async () => {
  const requests = [" white", " green"].map((score) => ({ prompt: "Snow is", score }));
  folder.write("requests", `\ufeff${requests.map((own) => JSON.stringify(own)).join("\r\n")}\r\n`);
  const certificate = folder.prove("a.certificate", "--requests requests");
  const answers = await verifyCertificate(commitment, certificate, { requests });
  assert.deepEqual(
    answers.map((own) => own.continuation),
    [" white", " green"],
  );
  assert.deepEqual(
    await verifyCertificate(commitment, certificate, { requests: folder.read("requests") }),
    answers,
  );
  await assert.rejects(
    verifyCertificate(commitment, certificate, { requests: requests.toReversed() }),
    { name: "Rejected" },
  );
  await assert.rejects(verifyCertificate(commitment, certificate, { requests: [{ promt: "a" }] }), {
    message: /^request 1: "promt"/,
  });
  await assert.rejects(verifyCertificate(commitment, certificate, { nonce: "a" }), {
    name: "RequestError",
  });
});

test("the deepest template that is allowed fits the engine's stack", async () => {
  const [open, close] = ["{% if true %}", "{% endif %}"].map((tag) => tag.repeat(100));
  const branches = `{% if a %}${"{% elif a %}".repeat(1024)}{% else %}{{ messages[0].content${" ~ ''".repeat(500)} }}{% endif %}`;
  const deep = Folder.committed(`${open}${branches}${close}<tell>`);
  const own = deep.proveChat("a.proof", messages);
  assert.equal((await verify(deep.read("m.commitment"), own, { prompt: messages })).reply, REPLY);
});

test("an error escapes ignorable characters, but for the one that colours an emoji", () => {
  const emoji = "❤\ufe0f 1\ufe0f\u20e3 👍🏽";
  const { message } = new SwornError(`${emoji}a\ufe0f1\ufe0f\ufe01\u{e0100}\u034f\u3164`);
  assert.equal(message, `${emoji}a\\u{fe0f}1\\u{fe0f}\\u{fe01}\\u{e0100}\\u{34f}\\u{3164}`);
});
