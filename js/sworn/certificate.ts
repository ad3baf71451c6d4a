// Many answers in one file.

import { type Answer, answerOf, type Fields } from "./answer.js";
import { type Bytes, bytesOf, isBytes } from "./bytes.js";
import { type Commitment, withCommitment } from "./commitment.js";
import { RequestError } from "./errors.js";
import { encode, REQUEST, type Request } from "./request.js";
import { ifGiven, list, requireKnown, text } from "./values.js";

export interface ExpectedCertificate {
  /** The id that the model's owner published. */
  readonly modelId?: string | undefined;
  /** It must answer just these, in their order: a list, or the contents of a file of requests. */
  readonly requests?: readonly Request[] | Bytes | string | undefined;
}

/** All of a certificate's answers, in the order of their requests, or else it throws `Rejected`. */
export async function verifyCertificate(
  commitment: Commitment | Bytes,
  certificate: Bytes,
  expected: ExpectedCertificate = {},
): Promise<Answer[]> {
  requireKnown(expected, ["modelId", "requests"]);
  const bytes = bytesOf("the certificate", certificate);
  const checks = {
    model_id: ifGiven(expected.modelId, (own) => text("modelId", own)),
    requests: ifGiven(expected.requests, requestsOf) ?? "any",
  };
  return withCommitment(commitment, (engine, model) => {
    const call = { certificate: { commitment: model.handle(engine), file: 0, ...checks } };
    return engine.run<Fields[]>(call, [bytes]).map((fields) => answerOf(fields, null, null));
  });
}

function requestsOf(requests: readonly Request[] | Bytes | string): object {
  if (typeof requests === "string") return { lines: text("the requests", requests) };
  if (isBytes(requests)) return { lines: decoded(bytesOf("the requests", requests)) };
  const each = (list("requests", requests) as Request[]).map((request, index) => {
    try {
      requireKnown(request, REQUEST);
      return encode(request);
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      throw new RequestError(`request ${index + 1}: ${error.message}`);
    }
  });
  return { each };
}

function decoded(bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new RequestError("the file of requests is not UTF-8 text; save it as UTF-8");
  }
}
