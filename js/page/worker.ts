// Verifies, off the page's thread.

import { checkSize } from "../sworn/bytes.js";
import { withEngine } from "../sworn/engine.js";
import * as sworn from "../sworn/index.js";
import type { Job, Outcome, Report } from "./job.js";

interface Place {
  id: string;
  earlierId: string | null;
  isPrefix: boolean;
}

function report(news: Report): void {
  postMessage(news);
}

async function read(name: string, file: File): Promise<Uint8Array> {
  checkSize(name, file.size);
  return new Uint8Array(await file.arrayBuffer());
}

async function check(job: Job): Promise<Outcome> {
  report({ kind: "progress", step: "Step 1 of 2: reading the commitment" });
  const commitment = await sworn.Commitment.from(await read("the commitment", job.commitment));
  const { modelId } = commitment;
  if ((job.modelId ?? modelId) !== modelId) return { kind: "otherModel", modelId };

  report({ kind: "progress", step: "Step 2 of 2: checking the proof" });
  const request = job.request && (await read("the request", job.request));
  const response = job.response && (await read("the response", job.response));
  const proofs = await Promise.all(job.proofs.map((file) => read("the proof", file)));
  const [last, ...others] = job.isCertificate ? proofs : await lastOfChains(proofs);
  if (!last || others.length > 0) return { kind: "unrelated", reason: "" };
  if (job.isCertificate) {
    if (response)
      return { kind: "failed", reason: "a certificate has no response; remove that file" };
    const answers = await sworn.verifyCertificate(commitment, last, { requests: request });
    return { kind: "verified", answers };
  }
  const after = proofs.filter((proof) => proof !== last);
  const answer = await sworn.verify(commitment, last, { after, request, response });
  return { kind: "verified", answers: [answer] };
}

/** Those that no other continues. A prefix among answers is one that they must follow. */
function lastOfChains(proofs: readonly Uint8Array[]): Promise<Uint8Array[]> {
  return withEngine((engine) => {
    const placed = proofs.map((proof) => ({
      proof,
      ...engine.run<Place>({ place: { proof: 0 } }, [proof]),
    }));
    const distinct = [...new Map(placed.map((own) => [own.id, own])).values()];
    const answers = distinct.filter((own) => !own.isPrefix);
    const last = (answers.length > 0 ? answers : distinct).filter(
      ({ id }) => !placed.some((own) => own.earlierId === id),
    );
    // A chain with a gap has two ends, and `verify` names the link that it lacks.
    const cut = last.find(
      ({ earlierId }) => earlierId && !placed.some(({ id }) => id === earlierId),
    );
    return (cut ? [cut] : last).map((own) => own.proof);
  });
}

function outcomeOf(error: unknown): Outcome {
  const reason = error instanceof Error ? error.message : String(error);
  if (error instanceof sworn.MissingLinkError) return { kind: "missingLink", reason };
  return { kind: error instanceof sworn.Rejected ? "rejected" : "failed", reason };
}

addEventListener("message", async ({ data }: MessageEvent<{ wasm: ArrayBuffer } | Job>) => {
  if ("wasm" in data) sworn.useWasm(data.wasm);
  else report(await check(data).catch(outcomeOf));
});
