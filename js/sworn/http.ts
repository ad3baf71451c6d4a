// Requests to a server that is not trusted: each is bounded in size and in time.

import { RequestError, ServerError } from "./errors.js";

const VISIBLE_ASCII = /^[!-~]+$/;
const QUOTED_CHARACTERS = 500;

export interface Received {
  readonly status: number;
  readonly body: Uint8Array;
  /** The milliseconds that the server asks for before the next try. */
  readonly retryAfter: number | null;
}

export interface Sending {
  /** With one it is a POST. */
  readonly body?: string;
  readonly headers?: Record<string, string>;
  /** The most bytes that may come back. */
  readonly limit: number;
  /** It gets the body of a 200 as that arrives. What it throws is left as it is. */
  readonly onPiece?: ((piece: Uint8Array) => void) | undefined;
}

/** When a call must end: at its timeout, or when the caller aborts it. */
export class Deadline {
  readonly signal: AbortSignal;
  readonly #end: number;
  readonly #timeout: AbortSignal;
  readonly #caller: AbortSignal | undefined;

  constructor(milliseconds: number, caller?: AbortSignal) {
    this.#end = performance.now() + milliseconds;
    this.#timeout = AbortSignal.timeout(milliseconds);
    this.#caller = caller;
    this.signal = caller ? AbortSignal.any([caller, this.#timeout]) : this.#timeout;
  }

  get left(): number {
    return this.#end - performance.now();
  }

  check(): void {
    this.#caller?.throwIfAborted();
    if (!this.#timeout.aborted) return;
    throw new ServerError(
      "the server did not answer and prove within the timeout",
      null,
      "timeout",
    );
  }

  async sleep(milliseconds: number): Promise<void> {
    this.check();
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.signal.removeEventListener("abort", wake);
        resolve();
      };
      const timer = setTimeout(wake, Math.min(milliseconds, Math.max(this.left, 0) + 1));
      this.signal.addEventListener("abort", wake);
    });
    this.check();
  }
}

/** It follows no redirect and sends no cookie, so the API key goes to this host alone. */
export class Server {
  readonly #root: string;
  readonly #headers: Record<string, string> = {};

  constructor(url: string, apiKey: string | null) {
    if (!/^https?:\/\/[^@?#]+$/.test(url) || !VISIBLE_ASCII.test(url) || !URL.canParse(url)) {
      throw new RequestError("the URL must be like http://127.0.0.1:8000/v1");
    }
    this.#root = `${url.replace(/\/+$/, "").replace(/\/v1$/, "")}/v1`;
    if (apiKey === null) return;
    if (!VISIBLE_ASCII.test(apiKey)) {
      throw new RequestError("the API key must be visible ASCII with no space or line break");
    }
    this.#headers.Authorization = `Bearer ${apiKey}`;
  }

  async send(
    path: string,
    deadline: Deadline,
    { body, headers, limit, onPiece }: Sending,
  ): Promise<Received> {
    const lost = (cause: Error): never => {
      deadline.check();
      throw new ServerError(
        `the connection failed: ${quoted(String(cause.cause ?? cause))}`,
        null,
        "connection",
      );
    };
    const response = await fetch(this.#root + path, {
      ...(body !== undefined && { method: "POST", body }),
      headers: { "Content-Type": "application/json", ...this.#headers, ...headers },
      redirect: "manual",
      credentials: "omit",
      signal: deadline.signal,
    }).catch(lost);

    const [reader, pieces] = [response.body?.getReader(), [] as Uint8Array<ArrayBuffer>[]];
    try {
      let size = 0;
      checkLimit(Number(response.headers.get("Content-Length")), limit);
      for (let piece; (piece = (await reader?.read().catch(lost))?.value);) {
        checkLimit((size += piece.length), limit);
        pieces.push(piece);
        if (response.status === 200) onPiece?.(piece);
      }
    } finally {
      await reader?.cancel().catch(() => {});
    }
    const seconds = /^[0-9]{1,9}$/.exec(response.headers.get("Retry-After") ?? "");
    return {
      status: response.status,
      body: new Uint8Array(await new Blob(pieces).arrayBuffer()),
      retryAfter: seconds && 1000 * Number(seconds[0]),
    };
  }
}

function checkLimit(size: number, limit: number): void {
  if (size > limit) {
    throw new ServerError(
      `the server's response passes the limit of ${limit} bytes`,
      null,
      "too_large",
    );
  }
}

/** From OpenAI's form of error. */
export function failureOf(status: number, body: string): ServerError {
  let [message, code] = [body, null as string | null];
  try {
    const { error } = JSON.parse(body);
    [message, code] = [String(error.message), typeof error.code === "string" ? error.code : null];
  } catch {
    // A proxy's error has another form, and is quoted whole.
  }
  return new ServerError(`the server answered ${status}: ${quoted(message)}`, status, code);
}

function quoted(words: string): string {
  return JSON.stringify(words.slice(0, QUOTED_CHARACTERS));
}
