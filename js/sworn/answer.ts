// What a proof establishes.

/** One message of a proven chat. */
export interface ProvenMessage {
  readonly role: "system" | "user" | "assistant";
  readonly content: string;
  /** What the last message has before its text, from a model that reasons. */
  readonly reasoning: string | null;
}

/** A request and its completion. The texts are exact, and null if the model has no tokenizer. */
export interface Answer {
  readonly modelId: string;
  /** With its special tokens. A hidden prompt has no text and no ids until its salt is given. */
  readonly prompt: string | null;
  readonly completion: string | null;
  /** The completion before the end token or the stop string that ended it. */
  readonly reply: string | null;
  /** The prompt's messages and then the reply, if the chat template gives the prompt's ids for them. */
  readonly messages: readonly ProvenMessage[] | null;
  readonly promptIds: readonly number[];
  readonly completionIds: readonly number[];
  /** Whether the prompt's ids are those of its own text. */
  readonly usualPromptIds: boolean;
  readonly promptTokens: number;
  readonly promptHidden: boolean;
  /** How many tokens of a hidden system prompt come before the prompt. */
  readonly prefixTokens: number;
  /** Null if nothing was generated. */
  readonly stop: "eos" | "limit" | "stop" | null;
  readonly maxNewTokens: number;
  readonly ignoreEos: boolean;
  readonly decoding: "greedy" | "sampled";
  readonly temperature: number | null;
  /** A bigint if it has over 53 bits. */
  readonly seed: number | bigint | null;
  readonly topK: number | null;
  readonly topP: number | null;
  readonly stopStrings: readonly string[];
  /** Whether a schema decided which tokens could come. */
  readonly constrained: boolean;
  readonly nonce: string | null;
  /** How many of the prompt's tokens an earlier proof has covered. */
  readonly reusedTokens: number;
  readonly earlierProofId: string | null;
  /** The text that was given to be scored. The model did not write it. */
  readonly continuation: string | null;
  readonly continuationIds: readonly number[];
  readonly logProbability: number | null;
  readonly tokenLogProbabilities: readonly number[];
  /** Whether greedy decoding would have written the continuation. */
  readonly isGreedy: boolean | null;
  /** Whether it was cut by a token limit that the request did not set. */
  readonly cutByProver: boolean;
  /** Whether it was sampled for a `request` with neither a seed nor a nonce. */
  readonly seedChosenByProver: boolean;
  /** Whether `response` was a stream whose end replaced its pieces by the proven text. */
  readonly streamReplaced: boolean;
  /** Which choice of `request` it is. Each other needs its own proof. */
  readonly choice: number | null;
  readonly choices: number | null;
  /** What established it. A certificate's answers have none. */
  readonly proof: Uint8Array | null;
  readonly proofId: string | null;
  /** What opens a hidden prompt, if `verify` was given it. Keep it as secret as the prompt. */
  readonly salt: string | null;
}

/** As the command's JSON has them, but with the seed as a string. */
export type Fields = Record<string, unknown>;

export function answerOf(fields: Fields, proof: Uint8Array | null, salt: string | null): Answer {
  const camel = (name: string): string =>
    name.replace(/_(.)/g, (_, next: string) => next.toUpperCase());
  const own = Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [camel(name), value]),
  );
  for (const list of ["promptIds", "continuationIds", "tokenLogProbabilities"]) own[list] ??= [];
  if (typeof own.seed === "string") {
    own.seed = Number.isSafeInteger(Number(own.seed)) ? Number(own.seed) : BigInt(own.seed);
  }
  // They are left out of JSON and of logs: one is long, and the other secret.
  const unlisted = { proof: { value: proof }, salt: { value: salt } };
  return Object.freeze(Object.defineProperties({ messages: null, ...own }, unlisted)) as Answer;
}
