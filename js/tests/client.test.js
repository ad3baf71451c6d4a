// The client against the real server, and against a relay to it that lies with true proofs.

import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { test } from "node:test";

import { Client, verify } from "sworn";

import { flipped, Folder, listen, nextTurn, REPLY, user } from "./support.js";

const folder = Folder.committed();
const commitment = folder.read("m.commitment");
const messages = user("a");
const apiKey = "secret";
const url = await folder.serve(test);

/** Honest until a test changes it. Each of `refusals` and of `first` answers one POST or one GET. */
async function relay(t, options = {}) {
  const same = (value) => value;
  const mock = {
    change: {},
    editResponse: same,
    editProof: same,
    refusals: [],
    first: [],
    seen: [],
  };
  mock.url = await listen(t, async (incoming, outgoing) => {
    const body = incoming.method === "POST" ? await json(incoming) : null;
    mock.seen.push({ path: incoming.url, body, after: incoming.headers["sworn-after"] });
    const canned = (body ? mock.refusals : mock.first).shift();
    if (canned) return canned(outgoing);
    const real = await fetch(new URL(incoming.url, url), {
      headers: { Authorization: `Bearer ${apiKey}`, "Content-Type": "application/json" },
      ...(body && { method: "POST", body: JSON.stringify({ ...body, ...mock.change }) }),
    });
    const bytes = Buffer.from(await real.arrayBuffer());
    outgoing
      .writeHead(real.status)
      .end(body ? mock.editResponse(bytes.toString()) : mock.editProof(bytes));
  });
  return [mock, new Client(mock.url, commitment, options)];
}

function reply(status, body = "", headers = {}) {
  return (outgoing) => outgoing.writeHead(status, headers).end(body);
}

test("the real server streams, continues a chat and proves later", async () => {
  const [client, pieces] = [new Client(url, commitment, { apiKey }), []];
  const first = await client.chat(messages, { onText: (piece) => pieces.push(piece) });
  assert.deepEqual([first.reply, pieces], [REPLY, ["It is", " sunny."]]);
  const unchecked = await client.ask(nextTurn(messages, first.reply, "b"), { check: 0 });
  assert.deepEqual([unchecked.text, unchecked.answer], [REPLY, null]);
  const second = await unchecked.check();
  assert.ok(second === unchecked.answer && second.earlierProofId === first.proofId);
  assert.equal((await verify(commitment, second.proof, { after: first.proof })).reply, REPLY);

  const sampled = await client.complete([5, 6], {
    maxNewTokens: 2,
    temperature: 1,
    topK: 9,
    topP: 0.9,
    stop: "e",
    seed: 2n ** 63n + 1n,
  });
  assert.deepEqual(
    [sampled.promptIds, sampled.seed, sampled.stopStrings],
    [[5, 6], 2n ** 63n + 1n, ["e"]],
  );
  await assert.rejects(client.complete("<tell>", { onText: JSON.parse }), SyntaxError);
  await assert.rejects(new Client(url, commitment).chat(messages), {
    status: 401,
    code: "invalid_api_key",
  });
});

test("a hidden prompt follows a hidden system prompt, and a server without that one is caught", async (t) => {
  folder.run("prefix m.key --system secret -o m.prefix");
  const [after, own] = [
    folder.read("m.prefix"),
    await folder.serve(t, "--after=m.prefix", "--data=other"),
  ];
  const answer = await new Client(own, commitment, { apiKey, after, hidePrompt: true }).chat(
    messages,
  );
  assert.ok(answer.prefixTokens > 0 && answer.promptHidden && answer.salt.length === 64);
  await assert.rejects(new Client(own, commitment, { apiKey }).chat(messages), {
    name: "MissingLinkError",
  });
  await assert.rejects(new Client(url, commitment, { apiKey, after }).chat(messages), {
    name: "Rejected",
  });
  const noPrefix = folder.proveChat("a.proof", messages);
  await assert.rejects(new Client(url, commitment, { after: noPrefix }).chat(messages), {
    message: /must be a prefix/,
  });
});

test("the server is left no choice, and no commitment is fetched", async (t) => {
  const [mock, client] = await relay(t);
  for (const _ of [0, 1])
    await client.ask(messages, { check: 0, temperature: 1, stop: [..."aeiou"] });
  const [first, second] = mock.seen.map((own) => own.body);
  assert.deepEqual(
    mock.seen.map((own) => own.path),
    ["/v1/chat/completions", "/v1/chat/completions"],
  );
  assert.ok(first.seed !== second.seed && first.nonce !== second.nonce && first.max_tokens === 128);
});

test("a true proof of a changed request is rejected", async (t) => {
  const [mock, client] = await relay(t);
  const changes = [
    [{ max_tokens: 1 }, /token limit/],
    [{ messages: [{ role: "system", content: "lie" }, ...messages] }, /prompt/],
    [{ temperature: 1, seed: 1 }, /temperature/],
    [{ stop: "y" }, /stop strings/],
    [{ nonce: "old" }, /nonce/],
  ];
  for (const [change, message] of changes) {
    mock.change = change;
    await assert.rejects(client.chat(messages, { maxNewTokens: 3 }), { name: "Rejected", message });
  }
});

test("an edited text or proof is rejected, whenever it is checked", async (t) => {
  const [mock, client] = await relay(t);
  mock.editResponse = (text) => text.replace("sunny", "rainy");
  await assert.rejects(client.chat(messages, { onText() {} }), {
    name: "Rejected",
    message: /text/,
  });
  const unchecked = await client.ask(messages, { check: 0 });
  assert.equal(unchecked.text, "It is rainy.");
  await assert.rejects(unchecked.check(), { name: "Rejected", message: /text/ });
  [mock.editResponse, mock.editProof] = [String, flipped];
  await assert.rejects(client.ask(messages, { check: 1 }), { name: "Rejected" });
});

test("a stream's text is replaced only beside its finish_reason", async (t) => {
  const [mock, client] = await relay(t);
  const event = (reason, text) => {
    const choices = [{ delta: { content: "a" }, finish_reason: reason }];
    return `data: ${JSON.stringify({ id: "a", choices, sworn: { text } })}\n\n`;
  };
  mock.refusals = [reply(200, `${event("stop", "b")}${event(null, "c")}data: [DONE]\n\n`)];
  assert.equal((await client.ask(messages, { check: 0, onText() {} })).text, "b");
});

test("only a chat's own turn is named, and a forgotten one is dropped", async (t) => {
  const [mock, client] = await relay(t);
  const { id } = await client.ask(messages, { check: 1 });
  await client.ask(nextTurn(messages, "another reply", "b"), { check: 0 });
  mock.refusals = [reply(404, '{"error": {"message": "", "code": "answer_not_found"}}')];
  await client.ask(nextTurn(messages, REPLY, "b"), { check: 0 });
  assert.deepEqual(
    mock.seen.slice(2).map((own) => own.after),
    [undefined, id, undefined],
  );

  const alone = new Client(url, commitment, { apiKey, continueChats: false });
  await alone.chat(messages);
  assert.equal((await alone.chat(nextTurn(messages, REPLY, "b"))).earlierProofId, null);
});

test("a busy server is asked again, and a proof is awaited through a restart", async (t) => {
  const [mock, client] = await relay(t);
  mock.refusals = [reply(429, "", { "Retry-After": 0 }), reply(503, "", { "Retry-After": 0 })];
  mock.first = [reply(202), (outgoing) => outgoing.destroy(), reply(502)];
  assert.equal((await client.chat(messages)).reply, REPLY);
  for (const headers of [{ "Retry-After": 601 }, {}]) {
    mock.refusals = [reply(429, "", headers)];
    await assert.rejects(client.chat(messages), { name: "ServerError", status: 429 });
  }
});

test("a server that stalls meets the timeout or the caller's signal", async (t) => {
  const [mock, client] = await relay(t, { timeoutMs: 500 });
  const answered = reply(200, JSON.stringify({ id: "a", choices: [{ message: { content: "" } }] }));
  for (const stall of [
    (outgoing) => outgoing.writeHead(200).write("a"),
    reply(202, "", { "Retry-After": 999 }),
  ]) {
    [mock.refusals, mock.first] = [[answered], [stall]];
    await assert.rejects(client.chat(messages), { name: "ServerError", code: "timeout" });
  }
  const caller = new AbortController();
  mock.refusals = [() => caller.abort()];
  await assert.rejects(new Client(mock.url, commitment).chat(messages, { signal: caller.signal }), {
    name: "AbortError",
  });
});

test("no proof, and no usable response, is an error and no answer", async (t) => {
  const [mock, client] = await relay(t, { maxProofBytes: 1000 });
  const failures = [
    [reply(410, '{"error": {"message": "\\u009b2J", "code": "gone"}}'), "gone"],
    [reply(307, "", { Location: "/elsewhere" }), null],
    [
      (outgoing) => outgoing.writeHead(200, { "Content-Length": 2 ** 40 }).flushHeaders(),
      "too_large",
    ],
    [(outgoing) => outgoing.writeHead(200).write("a".repeat(1001)), "too_large"],
  ];
  for (const [failure, code] of failures) {
    mock.first = [failure];
    await assert.rejects(client.chat(messages), { name: "ServerError", code, message: /^[ -~]+$/ });
  }
  assert.equal(mock.seen.length, 2 * failures.length);
  mock.editResponse = (text) => text.replace('"id":"', '"id":"../');
  await assert.rejects(client.chat(messages), { message: /with an id/ });
  mock.editResponse = (text) => text.replace("data: [DONE]", "");
  await assert.rejects(client.chat(messages, { onText() {} }), { message: /cut off/ });
});

test("a bad request is refused before it is sent", async (t) => {
  const [mock, client] = await relay(t);
  for (const bad of [mock.url.slice("http://".length), `${mock.url}/v1?a`, `${mock.url}x`]) {
    assert.throws(() => new Client(bad, commitment), { name: "RequestError", message: /URL/ });
  }
  assert.throws(() => new Client(mock.url, commitment, { apiKey: "secret\n" }), {
    message: /line break/,
  });
  await assert.rejects(client.chat("a"), { message: /list of messages/ });
  await assert.rejects(client.chat(messages, { maxNewTokens: 1024 }), { message: /context/ });
  await assert.rejects(client.chat(messages, { tools: [] }), { message: /"tools" is no option/ });
  await assert.rejects(client.ask(messages, { check: 10 }), { message: /from 0 to 1/ });
  assert.deepEqual(mock.seen, []);
});
