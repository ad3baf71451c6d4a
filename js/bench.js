// Times a process's first check and its second: `node js/bench.js COMMITMENT PROOF`.

import { readFileSync } from "node:fs";

import { Commitment, verify } from "sworn";

/** Processor time, which counts the engine's compiler on its other threads too. */
async function timed(name, work) {
  const start = process.cpuUsage();
  const value = await work();
  const { user, system } = process.cpuUsage(start);
  console.log(`${name}: ${((user + system) / 1e6).toFixed(2)} s`);
  return value;
}

const [model, proof] = process.argv.slice(2).map((path) => readFileSync(path));
const commitment = await timed("start, and read the commitment", () => Commitment.from(model));
await timed("first proof", () => verify(commitment, proof));
await timed("again", () => verify(commitment, proof));
