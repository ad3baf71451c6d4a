// Asks `sworn serve`, and believes only the proof.

import type { Answer } from "./answer.js";
import { type Bytes, bytesOf, isBytes, MAX_FILE_BYTES } from "./bytes.js";
import { Chats, type Turn } from "./chats.js";
import { Commitment, withCommitment } from "./commitment.js";
import { MissingLinkError, RequestError, ServerError } from "./errors.js";
import { Deadline, failureOf, type Received, Server } from "./http.js";
import { readWhole, Stream } from "./replies.js";
import {
  DECODING,
  type Decoding,
  encode,
  isChat,
  type Message,
  type Prompt,
  withDecoding,
} from "./request.js";
import { between, flag, ifGiven, json, requireKnown, text, tokenIds, whole } from "./values.js";
import { verified, verify } from "./verify.js";

const ANSWER_BYTES = 16 << 20;
const [FIRST_PAUSE, LONGEST_PAUSE] = [50, 1000];
/** A proof outlasts a restart of the server, which a reverse proxy reports with one of these. */
const NOT_YET = [202, 429, 502, 503, 504];
/** With a `Retry-After`, these say that the request was not taken. */
const BUSY = [429, 503];
/** Proxies end a silent request after half a minute or more. */
const WAIT_SECONDS = 20;

export interface ClientOptions {
  readonly apiKey?: string | undefined;
  /** How long a call may wait for the server in all. The default is ten minutes. */
  readonly timeoutMs?: number | undefined;
  /** A longer proof is refused. The default is 256 MiB. */
  readonly maxProofBytes?: number | undefined;
  /** Unless this is false, a chat's next turn is proved after the last. */
  readonly continueChats?: boolean | undefined;
  /** The published prefix of a server that has a hidden system prompt. */
  readonly after?: Bytes | undefined;
  /** Each proof hides its prompt under a fresh salt, which is the answer's `salt`. */
  readonly hidePrompt?: boolean | undefined;
}

export type CallOptions = Decoding & {
  readonly hidePrompt?: boolean | undefined;
  /** It gets the text as that is streamed, which is before it is verified. */
  readonly onText?: ((text: string) => void) | undefined;
  readonly signal?: AbortSignal | undefined;
};

/** Until it has an `answer`, its text is only the server's word. */
export interface Reply {
  readonly id: string;
  /** It leaves out a reasoning model's thoughts, which `answer.reply` has. */
  readonly text: string;
  readonly answer: Answer | null;
  /** Fetches and verifies its proof, unless that has been done. It throws as `chat` does. */
  check(): Promise<Answer>;
}

interface Model {
  readonly commitment: Commitment;
  readonly prefix: Answer | null;
}

/** Each `Answer` that it gives is what the committed model wrote for that very call. */
export class Client {
  readonly #server: Server;
  readonly #timeoutMs: number;
  readonly #maxProofBytes: number;
  readonly #hidesPrompts: boolean;
  readonly #chats: Chats | null;
  readonly #commitment: Commitment | Uint8Array;
  readonly #prefix: Uint8Array | null;
  #model: Model | undefined;

  /** `commitment` must not come from this server. */
  constructor(url: string, commitment: Commitment | Bytes, options: ClientOptions = {}) {
    requireKnown(
      options,
      "apiKey timeoutMs maxProofBytes continueChats after hidePrompt".split(" "),
    );
    this.#server = new Server(
      text("the URL", url),
      ifGiven(options.apiKey, (own) => text("apiKey", own)),
    );
    this.#timeoutMs = whole("timeoutMs", options.timeoutMs ?? 600_000, 1, 1e9);
    this.#maxProofBytes = whole(
      "maxProofBytes",
      options.maxProofBytes ?? 256 << 20,
      1,
      MAX_FILE_BYTES,
    );
    this.#hidesPrompts = flag("hidePrompt", options.hidePrompt);
    this.#chats = flag("continueChats", options.continueChats ?? true) ? new Chats() : null;
    this.#commitment =
      commitment instanceof Commitment ? commitment : bytesOf("the commitment", commitment);
    this.#prefix = ifGiven(options.after, (own) => bytesOf("the prefix", own));
  }

  /** The verified reply to OpenAI's messages. */
  async chat(messages: readonly Message[], options: CallOptions = {}): Promise<Answer> {
    if (!isChat(messages)) throw new RequestError("chat takes a list of messages");
    return (await this.#ask(messages, options, 1)).check();
  }

  /** The verified continuation of a text or of token ids. */
  async complete(prompt: string | readonly number[], options: CallOptions = {}): Promise<Answer> {
    if (isChat(prompt)) throw new RequestError("complete takes a string or token ids");
    return (await this.#ask(prompt, options, 1)).check();
  }

  /**
   * The reply to messages, a text or token ids. It is verified with the probability `check`. The lot
   * is drawn after the reply has arrived, so the server cannot know it.
   */
  async ask(prompt: Prompt, options: CallOptions & { readonly check: number }): Promise<Reply> {
    const { check, ...others } = { ...options };
    return this.#ask(prompt, others, between("check, a share of the answers,", check, 0, 1));
  }

  async #ask(given: Prompt, options: CallOptions, share: number): Promise<Reply> {
    requireKnown(options, [...DECODING, "hidePrompt", "onText", "signal"]);
    const { hidePrompt, onText, signal, ...decoding } = options;
    const deadline = new Deadline(this.#timeoutMs, signal);
    const prompt = snapshot(given);
    // The server is left no choice. Some proxies would round a seed of over 53 bits.
    const asked = {
      ...structuredClone(decoding),
      prompt,
      seed: decoding.seed ?? (decoding.temperature ? random53() : null),
      nonce: randomHex(16),
      salt: flag("hidePrompt", hidePrompt ?? this.#hidesPrompts) ? randomHex(32) : null,
    };
    const encoded = encode(asked);
    const { commitment, prefix } = (this.#model ??= await this.#load());
    const maxNewTokens = await withCommitment(commitment, (engine, model) => {
      const after = prefix && verified.get(prefix)?.handle(engine);
      return engine.run<number>({
        limit: { commitment: model.handle(engine), options: encoded, prefix: after },
      });
    });

    const messages = isChat(prompt) ? prompt : null;
    const request = withDecoding(asked, {
      [messages ? "messages" : "prompt"]: prompt,
      max_tokens: maxNewTokens,
      nonce: asked.nonce,
      ...(onText && { stream: true }),
      ...(asked.salt && { hide_prompt: true, salt: asked.salt }),
    });
    // A hidden prompt continues no turn, and no turn continues it.
    const chat = asked.salt ? null : messages;
    const earlier = chat ? this.#chats?.continuedBy(chat) : undefined;
    const stream = onText && new Stream(messages !== null, onText);
    const path = messages ? "/chat/completions" : "/completions";
    const response = await this.#post(path, request, earlier, stream, deadline);
    const { id, text } = stream ? stream.end() : readWhole(response, messages !== null);

    const check = async (own: Deadline): Promise<Answer> => {
      const proof = await this.#fetchProof(id, own);
      const after = [prefix, earlier?.answer].filter((link) => !!link);
      try {
        const answer = await verify(commitment, proof, {
          ...asked,
          maxNewTokens,
          after,
          request,
          response,
        });
        if (chat) this.#chats?.remember({ id, messages: chat, text, answer });
        return answer;
      } catch (error) {
        if (error instanceof MissingLinkError) this.#chats?.forget(earlier);
        throw error;
      }
    };
    const answer = random53() / 2 ** 53 < share ? await check(deadline) : null;
    if (typeof text !== "string") throw new ServerError("the server's response has no text", 200);
    const reply = {
      id,
      text,
      answer,
      check: async (): Promise<Answer> =>
        (reply.answer ??= await check(new Deadline(this.#timeoutMs))),
    };
    return reply;
  }

  async #load(): Promise<Model> {
    const commitment = isBytes(this.#commitment)
      ? await Commitment.from(this.#commitment)
      : this.#commitment;
    const prefix = this.#prefix && (await verify(commitment, this.#prefix));
    if (prefix?.promptTokens) {
      throw new RequestError("after must be a prefix, and this is the proof of an answer");
    }
    return { commitment, prefix };
  }

  async #post(
    path: string,
    body: string,
    earlier: Turn | undefined,
    stream: Stream | undefined,
    deadline: Deadline,
  ): Promise<Uint8Array> {
    const sending = { body, limit: ANSWER_BYTES, onPiece: stream?.feed.bind(stream) };
    for (let after = earlier?.id; ;) {
      const received = await this.#server.send(path, deadline, {
        ...sending,
        headers: after ? { "Sworn-After": after } : {},
      });
      if (received.status === 200) return received.body;
      const [error, pause] = [failure(received), received.retryAfter];
      if (after && error.code === "answer_not_found") after = undefined;
      else if (!BUSY.includes(received.status) || pause === null || pause >= deadline.left)
        throw error;
      else await deadline.sleep(Math.max(pause, FIRST_PAUSE));
    }
  }

  async #fetchProof(id: string, deadline: Deadline): Promise<Uint8Array> {
    const ifLost = (error: unknown): null => {
      if (error instanceof ServerError && error.code === "connection") return null;
      throw error;
    };
    for (let pause = FIRST_PAUSE; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
      const path = `/proofs/${id}?wait=${WAIT_SECONDS}`;
      const received = await this.#server
        .send(path, deadline, { limit: this.#maxProofBytes })
        .catch(ifLost);
      if (received?.status === 200) return received.body;
      if (received && !NOT_YET.includes(received.status)) throw failure(received);
      await deadline.sleep(Math.max(pause, received?.retryAfter ?? 0));
    }
  }
}

/** The caller's may change while a call waits. */
function snapshot(prompt: Prompt): Prompt {
  if (isChat(prompt)) return JSON.parse(json("the messages", prompt));
  return typeof prompt === "string" ? prompt : tokenIds("a prompt that is no string", prompt);
}

function failure({ status, body }: Received): ServerError {
  return failureOf(status, new TextDecoder().decode(body));
}

function randomHex(bytes: number): string {
  const drawn = crypto.getRandomValues(new Uint8Array(bytes));
  return Array.from(drawn, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function random53(): number {
  return Number(BigInt(`0x${randomHex(8)}`) >> 11n);
}
