// What happens when the WebAssembly is missing or stops. The tests run in their order.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Commitment, useWasm, verify } from "sworn";

import { Folder, nextTurn, REPLY, user } from "./support.js";

const folder = Folder.committed();
const bytes = folder.read("m.commitment");
const first = folder.proveChat("1.proof", user("a"));
const second = folder.proveChat("2.proof", nextTurn(user("a"), REPLY, "b"), "--after", "1.proof");

/** Each instance's memory, and how many calls pass before one traps. */
const memories = [];
let callsLeft = Infinity;
const instantiate = WebAssembly.instantiate;
WebAssembly.instantiate = async (...given) => {
  const instance = await instantiate(...given);
  // Node's own HTTP parser is WebAssembly too.
  if (!given[1]?.host) return instance;
  const { exports } = instance;
  memories.push(exports.memory);
  const call = () => {
    if (callsLeft-- === 0) throw new WebAssembly.RuntimeError("unreachable");
    return exports.call();
  };
  return { exports: { ...exports, call } };
};

test("bytes that are no WebAssembly are named, and the next call looks again", async () => {
  useWasm(new Uint8Array(9));
  await assert.rejects(verify(bytes, first), { name: "EngineError", message: /useWasm/ });
  await Promise.all([verify(bytes, first), verify(bytes, first)]);
  assert.equal(memories.length, 1);
});

test("a trap gives no verdict, and commitments and answers outlive it", async () => {
  const commitment = await Commitment.from(bytes);
  const after = await verify(commitment, first);
  callsLeft = 0;
  const [trapped, next] = [
    verify(commitment, second, { after }),
    verify(commitment, second, { after }),
  ];
  await assert.rejects(trapped, { name: "EngineError", message: /no verdict/ });
  assert.equal((await next).earlierProofId, after.proofId);
  assert.equal(memories.length, 2);
});

test("a trap after the verdict costs only the messages", async () => {
  callsLeft = 2;
  const after = await verify(bytes, first);
  assert.deepEqual([after.reply, after.messages, after.usualPromptIds], [REPLY, null, false]);
  assert.equal((await verify(bytes, second, { after })).messages.length, 4);
});

test("a commitment that is given as bytes does not stay in memory", async () => {
  const size = memories.at(-1).buffer.byteLength;
  for (let count = 0; count < 300; count++)
    await assert.rejects(verify(bytes, bytes), { name: "Rejected" });
  assert.equal(memories.at(-1).buffer.byteLength, size);
});
