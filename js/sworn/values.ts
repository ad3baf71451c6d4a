// Checks the values that a caller gives. A type is no check, since JavaScript has none.

import { RequestError } from "./errors.js";

export function text(name: string, value: unknown): string {
  if (typeof value !== "string") throw new RequestError(`${name} must be a string`);
  // An encoder would replace it, and another text would be checked.
  if (!value.isWellFormed()) throw new RequestError(`${name} has a lone surrogate`);
  return value;
}

export function flag(name: string, value: unknown): boolean {
  if (typeof (value ?? false) !== "boolean")
    throw new RequestError(`${name} must be true or false`);
  return value === true;
}

export function between(name: string, value: unknown, least: number, most: number): number {
  if (typeof value === "number" && value >= least && value <= most) return value;
  throw new RequestError(`${name} must be a number from ${least} to ${most}: ${String(value)}`);
}

export function whole(name: string, value: unknown, least: number, most = 2 ** 32 - 1): number {
  if (Number.isInteger(value)) return between(name, value, least, most);
  throw new RequestError(
    `${name} must be a whole number from ${least} to ${most}: ${String(value)}`,
  );
}

export function list(name: string, value: unknown): unknown[] {
  if (typeof value === "object" && value !== null && Symbol.iterator in value) {
    return [...(value as Iterable<unknown>)];
  }
  throw new RequestError(`${name} must be a list`);
}

export function tokenIds(name: string, ids: unknown): number[] {
  // A file's bytes would pass for ids.
  if (ids instanceof Uint8Array) throw new RequestError(`${name} is bytes; decode them as text`);
  return list(name, ids).map((id) => whole("a token id", id, 0));
}

export function json(name: string, value: unknown): string {
  const checked = (key: string, item: unknown): unknown => {
    text(name, key);
    if (typeof item === "string") text(name, item);
    // It would be written as null, which means that it is absent.
    if (typeof item === "number" && !Number.isFinite(item)) throw new Error(`it has ${item}`);
    return item;
  };
  try {
    return JSON.stringify(value, checked);
  } catch (cause) {
    if (cause instanceof RequestError) throw cause;
    throw new RequestError(`${name} is not JSON: ${cause}`);
  }
}

/** Null counts as absent. */
export function ifGiven<T, U>(value: T | null | undefined, read: (value: T) => U): U | null {
  return value === undefined || value === null ? null : read(value);
}

/** An option that was passed over would seem to have been checked. */
export function requireKnown(options: object, known: readonly string[]): void {
  const prototype: unknown =
    typeof options === "object" && options && Object.getPrototypeOf(options);
  if (prototype !== null && (!prototype || Object.getPrototypeOf(prototype) !== null)) {
    throw new RequestError(`the options must be a plain object, with any of ${known.join(", ")}`);
  }
  const other = Object.keys(options).find((name) => !known.includes(name));
  if (other === undefined) return;
  throw new RequestError(`${JSON.stringify(other)} is no option; they are ${known.join(", ")}`);
}
