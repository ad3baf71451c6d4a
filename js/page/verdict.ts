// An outcome in plain words. No word of a verdict comes from a file.

import type { Answer } from "../sworn/index.js";
import { type Child, element, folded, quoted } from "./dom.js";
import type { Job, Outcome } from "./job.js";
import { cautions, limits } from "./meaning.js";
import { details, listOf, texts } from "./statement.js";

/** The verdict, and what goes under it. */
export function present(outcome: Outcome, job: Job): [HTMLElement, HTMLElement] {
  const reason = (text: string): HTMLElement =>
    folded("The technical reason", () => [quoted(text, "code")]);
  const none = (words: string, ...rest: Child[]): [HTMLElement, HTMLElement] => [
    banner("undecided", "No verdict", words),
    element("div", ...rest),
  ];
  switch (outcome.kind) {
    case "verified":
      return verified(outcome.answers, job);
    case "otherModel":
      return [
        banner(
          "rejected",
          "✕ Rejected",
          "This commitment is not the model whose id you entered. The proof’s text is not shown.",
        ),
        element("p", "The commitment’s own id is ", element("code", outcome.modelId), "."),
      ];
    case "rejected":
      return [
        banner(
          "rejected",
          "✕ Rejected",
          "These files do not show that the model wrote this answer, so its text is not shown.",
        ),
        element(
          "div",
          element(
            "p",
            "The proof may be forged, damaged, or made for another model or request. An answer that keeps to a schema is accepted only beside its request.",
          ),
          reason(outcome.reason),
        ),
      ];
    case "missingLink":
      return none(
        "This proof goes on from an earlier one, or from a hidden system prompt. Add that file too.",
        reason(outcome.reason),
      );
    case "unrelated":
      return none(
        "These proofs are not parts of one conversation. Remove those that you do not want to check.",
      );
    case "failed":
      return none(
        "The check could not be made. That says nothing for or against the proof.",
        element("p", "The reason: ", quoted(outcome.reason, "code")),
      );
  }
}

function banner(kind: string, title: string, words: string): HTMLElement {
  return element(`section.verdict.${kind}`, element("h2", title), element("p", words));
}

function verified(answers: readonly Answer[], job: Job): [HTMLElement, HTMLElement] {
  const model = job.modelId ? "the model whose id you entered" : "the model in this commitment";
  const answer = job.isCertificate ? undefined : answers[0];
  const bullets = (items: string[]): HTMLElement =>
    element("ul", ...items.map((own) => element("li", own)));
  const { shown, notShown } = limits(answers, job);
  const rest = element(
    "div",
    ...cautions(answers, job).map((words) => element("p.caution", words)),
    ...(answer ? texts(answer) : [element("h2", "The answers"), listOf(answers)]),
    element("h2", "What this shows"),
    bullets(shown),
    element("h2", "What it does not show"),
    bullets(notShown),
    !!answer && details(answer),
  );
  return [banner("verified", "✓ Verified", claim(answer, answers.length, model)), rest];
}

function claim(answer: Answer | undefined, count: number, model: string): string {
  if (!answer) return `These are all ${count} answers of the certificate, each from ${model}.`;
  const after =
    answer.prefixTokens > 0
      ? ", after the hidden system prompt in one of your files, which must be the one that the model’s owner published"
      : "";
  if (answer.maxNewTokens > 0)
    return `The answer below is exactly what ${model} wrote for this prompt${after}.`;
  if (answer.continuationIds.length > 0)
    return `The score below is what ${model} gives to a text${after}. It did not write that text.`;
  return `This is a hidden system prompt of ${model}. It has no answer.`;
}
