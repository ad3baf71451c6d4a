// Files and bodies, in the forms that a program holds them.

import { FileError, RequestError } from "./errors.js";
import { json, text } from "./values.js";

/** A file's contents. Node's `Buffer` is a `Uint8Array`. */
export type Bytes = Uint8Array | ArrayBuffer;
/** What was sent or received: its bytes, its text, or its parsed JSON. */
export type Body = Bytes | string | object;

/** WebAssembly has 4 GiB in all. */
export const MAX_FILE_BYTES: number = 2 ** 30;

/** It knows those of another frame or context too. */
export function isBytes(value: unknown): value is Bytes {
  return (
    ArrayBuffer.isView(value) || Object.prototype.toString.call(value) === "[object ArrayBuffer]"
  );
}

export function checkSize(name: string, size: number): void {
  if (size <= MAX_FILE_BYTES) return;
  const limit = `JavaScript's verifier takes ${MAX_FILE_BYTES}; use the command \`sworn verify\``;
  throw new FileError(`${name} has ${size} bytes, and ${limit}`);
}

/** A copy, since the caller's may change while a call waits. */
export function bytesOf(name: string, given: Bytes): Uint8Array {
  if (!isBytes(given)) {
    throw new TypeError(
      `${name} must be a Uint8Array or an ArrayBuffer; read a file or a Blob first`,
    );
  }
  checkSize(name, given.byteLength);
  return ArrayBuffer.isView(given)
    ? new Uint8Array(given.buffer, given.byteOffset, given.byteLength).slice()
    : new Uint8Array(given).slice();
}

/** A list has a stream's chunks, which become its events again. */
export function bodyOf(name: string, body: Body): Uint8Array {
  if (isBytes(body)) return bytesOf(name, body);
  if (body instanceof Blob || body instanceof Response || body instanceof Promise) {
    throw new RequestError(`${name} must be read first, as bytes, text or JSON`);
  }
  const written = Array.isArray(body)
    ? `${body.map((chunk) => event(name, chunk)).join("")}data: [DONE]\n\n`
    : typeof body === "string"
      ? text(name, body)
      : json(name, body);
  return new TextEncoder().encode(written);
}

/** Those of `/v1/responses` are named by their type. */
function event(name: string, chunk: { type?: unknown } | null): string {
  const label = chunk?.type ? `event: ${json(name, String(chunk.type)).slice(1, -1)}\n` : "";
  return `${label}data: ${json(name, chunk)}\n\n`;
}
