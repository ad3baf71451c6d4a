// Starts the worker from the page's own contents, and gives it one job at a time.

import { byId } from "./dom.js";
import type { Job, Report } from "./job.js";

declare const WORKER_SOURCE: string;

let wasm: Promise<ArrayBuffer> | undefined;
/** It is kept, since it has hashed the generators. */
let idle: Worker | undefined;

async function unpack(): Promise<ArrayBuffer> {
  const packed = Uint8Array.from(atob(byId("wasm").textContent), (byte) => byte.charCodeAt(0));
  return new Response(
    new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip")),
  ).arrayBuffer();
}

async function start(): Promise<Worker> {
  const bytes = await (wasm ??= unpack());
  const worker = new Worker(
    URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" })),
  );
  worker.postMessage({ wasm: bytes });
  return worker;
}

/** Once the signal is aborted, `onReport` gets nothing more. */
export async function check(
  job: Job,
  signal: AbortSignal,
  onReport: (report: Report) => void,
): Promise<void> {
  const waiting = idle;
  idle = undefined;
  const worker = waiting ?? (await start());
  const stop = (): void => worker.terminate();
  if (signal.aborted) return stop();
  const tell = (report: Report): void => {
    if (signal.aborted) return;
    if (report.kind !== "progress") signal.removeEventListener("abort", stop);
    onReport(report);
  };
  signal.addEventListener("abort", stop);
  worker.onmessage = ({ data }: MessageEvent<Report>): void => {
    if (data.kind !== "progress" && !signal.aborted) idle = worker;
    tell(data);
  };
  worker.onerror = (): void => tell({ kind: "failed", reason: "this browser stopped the check" });
  worker.postMessage(job);
}
