// The public half of a committed model.

import { type Bytes, bytesOf } from "./bytes.js";
import { type Engine, Kept, withEngine } from "./engine.js";

interface Facts {
  modelId: string;
  context: number;
}

const loaded = new WeakMap<object, Kept<Facts>>();

/** A commitment that has been read once, for many proofs. Get it from its owner. */
export class Commitment {
  /** The hash of its bytes, which every proof names. */
  readonly modelId: string;
  /** The most tokens in a prompt and its completion together. */
  readonly context: number;

  private constructor(facts: Facts) {
    this.modelId = facts.modelId;
    this.context = facts.context;
  }

  /** Checks a commitment's bytes. */
  static async from(bytes: Bytes): Promise<Commitment> {
    const kept = keep(bytes);
    const commitment = new Commitment(await withEngine((engine) => kept.value(engine)));
    loaded.set(commitment, kept);
    return commitment;
  }
}

function keep(given: Bytes): Kept<Facts> {
  const bytes = bytesOf("the commitment", given);
  return new Kept((engine, handle) =>
    engine.run({ commitment: { keep_as: handle, file: 0 } }, [bytes]),
  );
}

/** One that is given as bytes is in the engine only while `work` runs. */
export async function withCommitment<T>(
  given: Commitment | Bytes,
  work: (engine: Engine, commitment: Kept<unknown>) => T,
): Promise<T> {
  const kept = loaded.get(given) ?? keep(given as Bytes);
  try {
    return await withEngine((engine) => work(engine, kept));
  } finally {
    if (!loaded.has(given)) kept.release();
  }
}
