// Tells the dropped files apart by their first bytes, whatever their names.

import type { Job } from "./job.js";

const KINDS = {
  SWORNCOM: "Commitment",
  SWORNPRF: "Proof",
  SWORNCRT: "Certificate",
  SWORNKEY: "Secret key",
} as const;

export interface Given {
  readonly file: File;
  readonly kind: (typeof KINDS)[keyof typeof KINDS] | "Unknown file";
}

export async function identify(file: File): Promise<Given> {
  // A folder cannot be read.
  const magic = await file
    .slice(0, 8)
    .text()
    .catch(() => "");
  return {
    file,
    kind: Object.entries(KINDS).find(([own]) => own === magic)?.[1] ?? "Unknown file",
  };
}

/** A new commitment takes the place of the old one, and so does a file of the same name. */
export function withAdded(all: readonly Given[], added: readonly Given[]): Given[] {
  const replaces = (old: Given, own: Given): boolean =>
    old.file.name === own.file.name || (old.kind === "Commitment" && own.kind === "Commitment");
  return [...all.filter((old) => !added.some((own) => replaces(old, own))), ...added];
}

/** The files of a job, or else what the reader must do first. */
export function sort(
  all: readonly Given[],
): Pick<Job, "commitment" | "proofs" | "isCertificate"> | string {
  const of = (kind: Given["kind"]): File[] =>
    all.filter((own) => own.kind === kind).map((own) => own.file);
  const [[commitment, another], certificates] = [of("Commitment"), of("Certificate")];
  const proofs = [...of("Proof"), ...certificates];
  if (of("Secret key").length > 0) {
    return "One file is a model’s secret key. Remove it, and give it to nobody. The check needs only the commitment.";
  }
  if (of("Unknown file").length > 0) {
    return "One file is no Sworn commitment, proof or certificate. Remove it. If it should be one, download it again.";
  }
  if (another) return "There is more than one commitment. Remove all but one.";
  if (certificates.length > 0 && proofs.length > 1)
    return "A certificate is checked alone. Remove the other proofs.";
  if (!commitment) return proofs.length > 0 ? "Now add the model’s commitment." : "";
  if (proofs.length === 0) return "Now add the proof.";
  return { commitment, proofs, isCertificate: certificates.length > 0 };
}
