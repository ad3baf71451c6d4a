// The form. Each change takes the old verdict away at once, and starts a new check.

import { check } from "./checker.js";
import { button, byId, element, quoted } from "./dom.js";
import { type Given, identify, sort, withAdded } from "./files.js";
import type { Job, Report } from "./job.js";
import { present } from "./verdict.js";

const [choose, modelId] = [byId<HTMLInputElement>("choose"), byId<HTMLInputElement>("model-id")];
const [request, response] = [byId<HTMLInputElement>("request"), byId<HTMLInputElement>("response")];
const [status, result] = [byId("status"), byId("result")];

let given: Given[] = [];
let running = new AbortController();

function currentJob(): Job | string {
  const [files, id] = [sort(given), modelId.value.trim().toLowerCase()];
  if (id && !/^[0-9a-f]{64}$/.test(id)) {
    return "A model id has 64 characters, each a digit or a letter from a to f. Paste it again, or leave it empty.";
  }
  if (typeof files === "string") return files;
  return {
    ...files,
    modelId: id || undefined,
    request: request.files?.[0],
    response: response.files?.[0],
  };
}

function update(): void {
  running.abort();
  const { signal } = (running = new AbortController());
  const job = currentJob();
  result.replaceChildren();
  if (typeof job === "string") return status.replaceChildren(job && element("p.caution", job));

  const [step, bar] = [element("p"), element("progress")];
  bar.ariaLabel = "Checking";
  status.replaceChildren(step, bar);
  const show = (report: Report): void => {
    if (signal.aborted) return;
    if (report.kind === "progress") return step.replaceChildren(`${report.step}…`);
    const [verdict, rest] = present(report, job);
    status.replaceChildren(verdict);
    result.replaceChildren(rest);
    status.scrollIntoView({ block: "nearest" });
  };
  show({ kind: "progress", step: "Starting" });
  check(job, signal, show).catch((error) =>
    show({ kind: "failed", reason: `this browser cannot run the check: ${error}` }),
  );
}

function setFiles(all: Given[]): void {
  given = all;
  const row = (own: Given): HTMLElement => {
    const remove = button("Remove", () => {
      setFiles(given.filter((other) => other !== own));
      choose.focus();
    });
    remove.ariaLabel = `Remove the ${own.kind.toLowerCase()} ${own.file.name}`;
    return element(
      "li",
      element("span", `${own.kind}: `, quoted(own.file.name.replace(/\s/g, " "), "code")),
      remove,
    );
  };
  byId("files").replaceChildren(...given.map(row));
  update();
}

async function add(files: FileList | null | undefined): Promise<void> {
  const added = await Promise.all(Array.from(files ?? [], identify));
  if (added.length > 0) setFiles(withAdded(given, added));
}

choose.addEventListener("change", () => {
  void add(choose.files);
  // Or the same file could not be chosen again.
  choose.value = "";
});
modelId.addEventListener("input", update);
request.addEventListener("change", update);
response.addEventListener("change", update);
byId("form").addEventListener("submit", (event) => event.preventDefault());

// The whole window takes files, since a browser would open one that misses its place.
for (const type of ["dragover", "dragleave", "drop"] as const) {
  addEventListener(type, (event) => {
    const isOwn = event.target !== request && event.target !== response;
    if (!isOwn || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") void add(event.dataTransfer.files);
  });
}
