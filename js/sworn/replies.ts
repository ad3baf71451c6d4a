// What a server says, whole or streamed. None of it is believed here.

import { ServerError } from "./errors.js";
import { failureOf } from "./http.js";

export interface Said {
  readonly id: string;
  readonly text: unknown;
}

interface Completion {
  id?: unknown;
  error?: unknown;
  sworn?: { text?: unknown };
  choices?: {
    finish_reason?: unknown;
    text?: unknown;
    message?: { content?: unknown };
    delta?: { content?: unknown };
  }[];
}

export function readWhole(body: Uint8Array, isChat: boolean): Said {
  const whole = parse(new TextDecoder().decode(body));
  const choice = onlyChoice(whole);
  return { id: idOf(whole), text: isChat ? choice.message?.content : choice.text };
}

/** Reads server-sent events as their bytes arrive, and hands on each piece of text. */
export class Stream {
  readonly #isChat: boolean;
  readonly #onText: (text: string) => void;
  readonly #decoder = new TextDecoder();
  #line = "";
  #text = "";
  #last: Completion = {};
  #end: Completion = {};
  #isDone = false;

  constructor(isChat: boolean, onText: (text: string) => void) {
    this.#isChat = isChat;
    this.#onText = onText;
  }

  feed(bytes: Uint8Array): void {
    const [first, ...others] = this.#decoder.decode(bytes, { stream: true }).split("\n");
    const lines = [this.#line + first, ...others];
    this.#line = lines.pop() ?? "";
    for (const line of lines.filter((own) => own.startsWith("data: "))) {
      const text = this.#read(line.slice("data: ".length).trimEnd());
      this.#text += text;
      if (text) this.#onText(text);
    }
  }

  /** The event with the `finish_reason` may have replaced the text. */
  end(): Said {
    if (!this.#isDone) throw new ServerError("the server's stream was cut off", 200);
    return { id: idOf(this.#last), text: this.#end.sworn?.text ?? this.#text };
  }

  #read(event: string): string {
    this.#isDone = event === "[DONE]";
    if (this.#isDone) return "";
    this.#last = parse(event);
    if (this.#last.error) throw failureOf(200, event);
    const choice = onlyChoice(this.#last);
    if (choice.finish_reason) this.#end = this.#last;
    const text = (this.#isChat ? choice.delta?.content : choice.text) ?? "";
    return typeof text === "string" ? text : malformed();
  }
}

function parse(json: string): Completion {
  try {
    return JSON.parse(json) ?? {};
  } catch {
    return malformed();
  }
}

function onlyChoice({ choices }: Completion): NonNullable<Completion["choices"]>[number] {
  return (Array.isArray(choices) && choices.length === 1 && choices[0]) || malformed();
}

/** It becomes part of a URL. */
function idOf({ id }: Completion): string {
  return typeof id === "string" && /^[\w-]{1,128}$/.test(id) ? id : malformed();
}

function malformed(): never {
  throw new ServerError("the server's response is not one completion with an id", 200);
}
