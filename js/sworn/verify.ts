// Checks a proof, and that it is about what the caller expects.

import { type Answer, answerOf, type Fields } from "./answer.js";
import { type Body, bodyOf, type Bytes, bytesOf, isBytes } from "./bytes.js";
import { type Commitment, withCommitment } from "./commitment.js";
import { Kept } from "./engine.js";
import { EngineError, RequestError } from "./errors.js";
import { encode, REQUEST, type Request } from "./request.js";
import { ifGiven, list, requireKnown, text, tokenIds, whole } from "./values.js";

/** An answer that `verify` gave stands for its proof and for all before it. */
export type Link = Answer | Bytes;

/**
 * Each that is given must equal the proof's. With a prompt, the proof must also be greedy, honour
 * the end token and have no stop string or schema, unless these say otherwise.
 */
export type Expected = Request & {
  /** The id that the model's owner published. */
  readonly modelId?: string | undefined;
  /** The completion's text, or the reply's. */
  readonly completion?: string | undefined;
  readonly completionIds?: readonly number[] | undefined;
  /** The proofs that this one continues, in any order. It must follow any prefix among them. */
  readonly after?: Link | readonly Link[] | undefined;
  /** What was sent to a server. */
  readonly request?: Body | undefined;
  /** What came back. A list has a stream's chunks. */
  readonly response?: Body | undefined;
  /** Which of the request's choices the proof must be of. By default it is the first. */
  readonly choice?: number | undefined;
  /** Each request and response that one to `/v1/responses` refers to, oldest first. */
  readonly earlier?: readonly (readonly [Body, Body])[] | undefined;
};

const EXPECTED = [
  ...REQUEST,
  ..."modelId completion completionIds after request response choice earlier".split(" "),
];

/** Only an answer that `verify` gave is here, so no copy or imitation stands for a proof. */
export const verified: WeakMap<object, Kept<Fields>> = new WeakMap();

/** The answer that the proof establishes for this commitment, or else it throws `Rejected`. */
export async function verify(
  commitment: Commitment | Bytes,
  proof: Bytes,
  expected: Expected = {},
): Promise<Answer> {
  requireKnown(expected, EXPECTED);
  const bytes = bytesOf("the proof", proof);
  const files = [bytes];
  const add = (file: Uint8Array): number => files.push(file) - 1;
  const body = (name: string, given: unknown): number | null =>
    ifGiven(given, (own) => add(bodyOf(name, own as Body)));
  const links = linksOf(expected.after).map(
    (link) => verified.get(link) ?? add(earlierProof(link)),
  );
  const checks = {
    options: encode(expected, {
      model_id: ifGiven(expected.modelId, (own) => text("modelId", own)),
      completion: ifGiven(expected.completion, (own) => text("completion", own)),
      completion_ids: ifGiven(expected.completionIds, (own) => tokenIds("completionIds", own)),
      choice: ifGiven(expected.choice, (own) => whole("choice", own, 0)),
    }),
    request: body("the request", expected.request),
    response: body("the response", expected.response),
    earlier: list("earlier", expected.earlier ?? []).map((pair) => {
      const bodies = list("each of `earlier`", pair).map((own) => body("an earlier body", own));
      if (bodies.length === 2 && !bodies.includes(null)) return bodies;
      throw new RequestError("each of `earlier` must be a request and its response");
    }),
  };
  const salt = expected.salt ?? null;

  return withCommitment(commitment, (engine, model) => {
    const kept = new Kept<Fields>((own, handle) => {
      const after = links.map((link) =>
        link instanceof Kept ? { answer: link.handle(own) } : { proof: link },
      );
      const call = {
        keep_as: handle,
        commitment: model.handle(own),
        proof: 0,
        checks: { ...checks, after },
      };
      return own.run({ verify: call }, files);
    });
    const fields = kept.value(engine);
    let presented: Fields = { usual_prompt_ids: false };
    try {
      presented = engine.run({
        present: { commitment: model.handle(engine), answer: kept.handle(engine) },
      });
    } catch (error) {
      // A tokenizer or a template that traps here has no bearing on the verdict.
      if (!(error instanceof EngineError)) throw error;
    }
    const answer = answerOf({ ...fields, ...presented }, bytes, salt);
    verified.set(answer, kept);
    return answer;
  });
}

function linksOf(after: Expected["after"]): readonly Link[] {
  return Array.isArray(after)
    ? after
    : (ifGiven(after as Link | undefined, (link) => [link]) ?? []);
}

function earlierProof(link: Link): Uint8Array {
  if (isBytes(link)) return bytesOf("an earlier proof", link);
  throw new RequestError(
    "`after` takes proofs' bytes, and answers as `verify` gave them, not copies",
  );
}
