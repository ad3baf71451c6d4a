// Finds and compiles `sworn.wasm`.

import { EngineError } from "./errors.js";

interface Node {
  getBuiltinModule(name: "fs/promises"): { readFile(url: URL): Promise<BufferSource> };
}

let given: BufferSource | WebAssembly.Module | undefined;

/**
 * Supplies `sworn/sworn.wasm`, for a bundler or a runtime that does not leave it beside this
 * package's code. Call it before anything else.
 */
export function useWasm(wasm: BufferSource | WebAssembly.Module): void {
  given = wasm;
}

export async function compiled(): Promise<WebAssembly.Module> {
  try {
    given ??= await read(new URL("sworn.wasm", import.meta.url));
    if (!(given instanceof WebAssembly.Module)) given = await WebAssembly.compile(given);
    return given;
  } catch (cause) {
    given = undefined;
    throw new EngineError(`sworn.wasm cannot be loaded (${cause}); give it to useWasm`, { cause });
  }
}

async function read(url: URL): Promise<BufferSource> {
  // An import of Node's module would break a build for browsers.
  const node = (globalThis as { process?: Node }).process;
  if (node && url.protocol === "file:") return node.getBuiltinModule("fs/promises").readFile(url);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response.arrayBuffer();
}
