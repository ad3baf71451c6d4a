// What the page and its worker tell each other.

import type { Answer } from "../sworn/index.js";

export interface Job {
  readonly commitment: File;
  /** One certificate, or the proofs of a chain in any order. */
  readonly proofs: readonly File[];
  readonly isCertificate: boolean;
  /** In lower case. */
  readonly modelId: string | undefined;
  readonly request: File | undefined;
  readonly response: File | undefined;
}

export type Outcome =
  | { readonly kind: "verified"; readonly answers: readonly Answer[] }
  | { readonly kind: "otherModel"; readonly modelId: string }
  | { readonly kind: "rejected" | "missingLink" | "unrelated" | "failed"; readonly reason: string };

export type Report = Outcome | { readonly kind: "progress"; readonly step: string };
