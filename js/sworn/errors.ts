// What can go wrong. Only `Rejected` says anything about a proof.

import { visible } from "./visible.js";

/** The base of Sworn's errors. */
export class SwornError extends Error {
  override name = "SwornError";

  constructor(message: string, options?: ErrorOptions) {
    // A stack trace goes to a terminal, and a message can quote a stranger's file.
    super(visible(message), options);
  }
}

/** The proof is false, malformed, for another model, or not what was asked for. */
export class Rejected extends SwornError {
  override name = "Rejected";
}

/** A proof continues one that was not given, so it is neither accepted nor rejected. */
export class MissingLinkError extends SwornError {
  override name = "MissingLinkError";
  readonly proofId: string;

  constructor(message: string, proofId: string) {
    super(message);
    this.proofId = proofId;
  }
}

/** A prompt or an option is refused. */
export class RequestError extends SwornError {
  override name = "RequestError";
}

/** A file is too large to hold, or is no usable commitment. */
export class FileError extends SwornError {
  override name = "FileError";
}

/** The commitment's tokenizer or chat template fails. */
export class ModelError extends SwornError {
  override name = "ModelError";
}

/** The WebAssembly cannot be loaded, or it stopped, as for want of memory. There is no verdict. */
export class EngineError extends SwornError {
  override name = "EngineError";
}

/** A server gave no answer, or no proof, in time. `status` and `code` are its own, if any. */
export class ServerError extends SwornError {
  override name = "ServerError";
  readonly status: number | null;
  readonly code: string | null;

  constructor(message: string, status: number | null = null, code: string | null = null) {
    super(message);
    this.status = status;
    this.code = code;
  }
}
