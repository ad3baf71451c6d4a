// Runs calls in the WebAssembly. `../src/host.rs` is the other side.
//
// All calls share one instance, which keeps the generators that it has hashed. A trap leaves its
// memory in an unknown state, so it is then dropped, and what it held is made again in the next.

import * as errors from "./errors.js";
import { compiled } from "./module.js";

interface Exports {
  memory: WebAssembly.Memory;
  input(length: number): number;
  call(): number;
  output(): number;
}

interface Failure {
  class:
    "Rejected" | "MissingLinkError" | "RequestError" | "FileError" | "ModelError" | "ServerError";
  message: string;
  proofId: string;
  status?: number;
  code?: string | null;
}

export class Engine {
  isBroken = false;
  readonly #exports: Exports;

  private constructor(exports: Exports) {
    this.#exports = exports;
  }

  static async start(): Promise<Engine> {
    const random = (start: number, length: number): void => {
      crypto.getRandomValues(engine.#memory(start, length));
    };
    const instance = await WebAssembly.instantiate(await compiled(), { host: { random } });
    const engine = new Engine(instance.exports as unknown as Exports);
    return engine;
  }

  /** `call` is a `Call` of `../src/calls.rs`. */
  run<T>(call: object, files: readonly Uint8Array[] = []): T {
    const json = new TextEncoder().encode(JSON.stringify(call));
    const outcome: { value: T; error?: Failure } = JSON.parse(this.#exchange([...files, json]));
    if (outcome.error) throw errorOf(outcome.error);
    return outcome.value;
  }

  #exchange(inputs: readonly Uint8Array[]): string {
    try {
      for (const bytes of inputs) {
        this.#memory(this.#exports.input(bytes.length), bytes.length).set(bytes);
      }
      const length = this.#exports.call();
      return new TextDecoder().decode(this.#memory(this.#exports.output(), length));
    } catch (cause) {
      this.isBroken = true;
      const problem = `the verifier stopped with no verdict (${cause}), most likely for want of memory`;
      throw new errors.EngineError(`${problem}; try the command \`sworn verify\``, { cause });
    }
  }

  /** An address past 2 GiB arrives as a negative number. */
  #memory(start: number, length: number): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.#exports.memory.buffer, start >>> 0, length >>> 0);
  }
}

function errorOf(failure: Failure): errors.SwornError {
  switch (failure.class) {
    case "MissingLinkError":
      return new errors.MissingLinkError(failure.message, failure.proofId);
    case "ServerError":
      return new errors.ServerError(failure.message, failure.status, failure.code);
    default:
      return new errors[failure.class](failure.message);
  }
}

let current: Engine | undefined;
let starting: Promise<Engine> | undefined;

/** `work` must not wait, so that no other call can break the engine under it. */
export async function withEngine<T>(work: (engine: Engine) => T): Promise<T> {
  while (!current || current.isBroken) {
    starting ??= Engine.start().finally(() => (starting = undefined));
    current = await starting;
  }
  return work(current);
}

function release(handle: number): void {
  if (current?.isBroken === false) current.run({ release: { handle } });
}

const unreachable = new FinalizationRegistry(release);
let handles = 0;

/** A value in the engine's memory, for as long as this object is reachable. */
export class Kept<T> {
  readonly #handle = handles++;
  readonly #make: (engine: Engine, handle: number) => T;
  #made: { engine: WeakRef<Engine>; value: T } | undefined;

  constructor(make: (engine: Engine, handle: number) => T) {
    this.#make = make;
    unreachable.register(this, this.#handle);
  }

  /** What the call that made it gave. */
  value(engine: Engine): T {
    if (this.#made?.engine.deref() !== engine) {
      this.#made = { value: this.#make(engine, this.#handle), engine: new WeakRef(engine) };
    }
    return this.#made.value;
  }

  handle(engine: Engine): number {
    this.value(engine);
    return this.#handle;
  }

  /** Frees its memory now. The collector does not see how large that is. */
  release(): void {
    this.#made = undefined;
    release(this.#handle);
  }
}
