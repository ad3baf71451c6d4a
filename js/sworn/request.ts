// A prompt and its options, as the JSON that `sworn::internal::options` reads.

import { RequestError } from "./errors.js";
import { between, flag, ifGiven, json, list, text, tokenIds, whole } from "./values.js";

/** In OpenAI's form. */
export interface Message {
  readonly role: string;
  readonly content?: unknown;
  readonly name?: string | null | undefined;
  readonly tool_calls?: readonly object[] | null | undefined;
  readonly tool_call_id?: string | null | undefined;
  readonly reasoning_content?: string | null | undefined;
}

/** Exact text, token ids, or a chat. */
export type Prompt = string | readonly number[] | readonly Message[];

type Optional<T> = { readonly [Name in keyof T]?: T[Name] | null | undefined };

/** How a prompt is continued. It is greedy unless there is a temperature. */
export type Decoding = Optional<{
  maxNewTokens: number;
  temperature: number;
  /** One of over 53 bits must be a bigint. */
  seed: number | bigint;
  topK: number;
  topP: number;
  stop: string | readonly string[];
}>;

/** What a model is asked, with the options of the command. */
export type Request = Decoding &
  Optional<{
    prompt: Prompt;
    /** The prompt is a user's message. */
    chat: boolean;
    /** A system message goes before it. */
    system: string;
    ignoreEos: boolean;
    nonce: string;
    /** An object or its JSON. */
    jsonSchema: object | string;
    /** An object or its JSON. */
    chatTemplateKwargs: object | string;
    /** The prompt is hidden under this salt. */
    salt: string;
    /** This text is scored, and none is generated. */
    score: string | readonly number[];
  }>;

export const DECODING: readonly string[] = "maxNewTokens temperature seed topK topP stop".split(
  " ",
);
export const REQUEST: readonly string[] = [
  ..."prompt chat system ignoreEos nonce jsonSchema chatTemplateKwargs salt score".split(" "),
  ...DECODING,
];

/** `more` has the fields that only a verifier expects. */
export function encode(request: Request, more: object = {}): string {
  const { score } = request;
  const object = (name: string, value: unknown): string | null =>
    ifGiven(value, (own) => (typeof own === "string" ? text(name, own) : json(name, own)));
  return withDecoding(request, {
    ...more,
    ...promptOf(request),
    max_new_tokens: ifGiven(request.maxNewTokens, (own) => whole("maxNewTokens", own, 1)),
    ignore_eos: flag("ignoreEos", request.ignoreEos),
    nonce: ifGiven(request.nonce, (own) => text("nonce", own)),
    json_schema: object("jsonSchema", request.jsonSchema),
    chat_template_kwargs: object("chatTemplateKwargs", request.chatTemplateKwargs),
    salt: ifGiven(request.salt, (own) => text("salt", own)),
    ...(typeof score === "string"
      ? { score: text("score", score) }
      : { score_ids: ifGiven(score, (own) => tokenIds("score", own)) }),
  });
}

/** The JSON of these fields and of the decoding rule, whose names a server knows too. */
export function withDecoding(
  { temperature, seed, topK, topP, stop }: Decoding,
  fields: object,
): string {
  const stops = typeof stop === "string" ? [stop] : list("stop", stop ?? []);
  const all = json("the request", {
    ...fields,
    temperature: ifGiven(temperature, (own) =>
      own === 0 ? 0 : between("temperature", own, 0.001, 100),
    ),
    top_k: ifGiven(topK, (own) => whole("topK", own, 1)),
    top_p: ifGiven(topP, (own) => between("topP", own, 0.000001, 1)),
    stop: stops.map((own) => text("a stop string", own)),
  });
  // JSON.stringify writes no bigint.
  return `{"seed":${ifGiven(seed, exactSeed)},${all.slice(1)}`;
}

function exactSeed(seed: number | bigint): bigint {
  const isExact = typeof seed === "bigint" || Number.isSafeInteger(seed);
  if (isExact && seed >= 0 && seed < 2n ** 64n) return BigInt(seed);
  throw new RequestError(`seed must be a whole number under 2^53, or a bigint under 2^64: ${seed}`);
}

export function isChat(prompt: unknown): prompt is readonly Message[] {
  return (
    Array.isArray(prompt) && prompt.length > 0 && prompt.every((item) => typeof item === "object")
  );
}

function promptOf({ prompt, chat, system }: Request): object {
  const first = ifGiven(system, (own) => [{ role: "system", content: text("system", own) }]);
  if (flag("chat", chat) || first) {
    const content = text("the prompt of `chat` or `system`", prompt);
    return { messages: [...(first ?? []), { role: "user", content }] };
  }
  if (isChat(prompt)) return { messages: prompt };
  if (typeof prompt === "string") return { text: text("the prompt", prompt) };
  return { ids: ifGiven(prompt, (own) => tokenIds("a prompt that is no string", own)) };
}
