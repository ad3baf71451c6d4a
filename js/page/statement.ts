// Shows what a verified proof states.

import type { Answer, ProvenMessage } from "../sworn/index.js";
import { button, type Child, element, folded, quoted } from "./dom.js";

const ROLES = {
  system: "System prompt",
  user: "User",
  assistant: "Assistant, as given in the prompt",
};
const ANSWER = "The model’s answer";
const ANSWERS_AT_ONCE = 100;

/** Only what the model wrote is `written`. */
function message(kind: "given" | "written", label: string, body: Child): HTMLElement {
  return element(`article.message.${kind}`, element("h3", label), body);
}

function tokens(text: string | null, ids: readonly number[]): HTMLElement {
  if (text === "") return element("p.hint", "No text");
  return text === null ? element("code", `Token ids ${ids.join(", ")}`) : quoted(text);
}

function hidden(count: number): HTMLElement {
  return element("p.hint", `Hidden, ${count} tokens`);
}

export function texts(answer: Answer): Child[] {
  return [element("h2", answer.messages ? "The conversation" : "The text"), ...exchange(answer)];
}

function exchange(answer: Answer): Child[] {
  const { messages, prefixTokens, promptTokens, promptIds, continuationIds, logProbability } =
    answer;
  const prefix = prefixTokens > 0 && message("given", ROLES.system, hidden(prefixTokens));
  if (messages)
    return [prefix, ...messages.flatMap((own, index) => turn(own, index === messages.length - 1))];
  const prompt = promptIds.length > 0 ? tokens(answer.prompt, promptIds) : hidden(promptTokens);
  const isScore = continuationIds.length > 0;
  return [
    prefix,
    promptTokens > 0 && message("given", "Prompt", prompt),
    isScore &&
      message("given", "The text that was scored", tokens(answer.continuation, continuationIds)),
    isScore &&
      message("written", "The model’s score", `Log-probability ${logProbability?.toFixed(4)}`),
    answer.maxNewTokens > 0 &&
      message("written", ANSWER, tokens(answer.reply, answer.completionIds)),
  ];
}

function turn({ role, content, reasoning }: ProvenMessage, isLast: boolean): Child[] {
  if (!isLast) return [message("given", ROLES[role], tokens(content, []))];
  return [
    reasoning !== null && message("written", "The model’s reasoning", quoted(reasoning)),
    message("written", ANSWER, tokens(content, [])),
  ];
}

export function details(answer: Answer): HTMLElement {
  const sampling = [`temperature ${answer.temperature}`, `seed ${answer.seed}`];
  if (answer.topK !== null) sampling.push(`top-k ${answer.topK}`);
  if (answer.topP !== null) sampling.push(`top-p ${answer.topP}`);
  const isGenerated = answer.maxNewTokens > 0;
  const rows: [string, string | false | null][] = [
    ["Model id", answer.modelId],
    ["Proof id", answer.proofId],
    [
      "Reused",
      answer.earlierProofId &&
        `${answer.reusedTokens} tokens of the proof ${answer.earlierProofId}`,
    ],
    ["The prompt, as the model read it", answer.prompt],
    ["The completion, as the model wrote it", answer.completion],
    ["Prompt ids", answer.promptIds.join(", ")],
    ["Completion ids", answer.completionIds.join(", ")],
    ["Log-probabilities of the last tokens", answer.tokenLogProbabilities.join(", ")],
    ["Decoding", isGenerated && (answer.decoding === "greedy" ? "greedy" : sampling.join(", "))],
    ["Limit", isGenerated && `${answer.maxNewTokens} new tokens`],
    ...answer.stopStrings.map((stop): [string, string] => ["Stop string", stop]),
    ["Constraint", answer.constrained && "that of the request"],
    ["Nonce", answer.nonce],
  ];
  const row = ([name, value]: (typeof rows)[number]): Child[] =>
    value ? [element("dt", name), quoted(value, "dd")] : [];
  return folded("Details", () => [element("dl", ...rows.flatMap(row))]);
}

/** A certificate can have tens of thousands. */
export function listOf(answers: readonly Answer[]): HTMLElement {
  const list = element("div");
  const extend = (): void => {
    const start = list.childElementCount;
    answers.slice(start, start + ANSWERS_AT_ONCE).forEach((answer, index) => {
      list.append(
        folded(`Answer ${start + index + 1}`, () => [...exchange(answer), details(answer)]),
      );
    });
    if (list.childElementCount === answers.length) more.remove();
  };
  const more = button("Show more answers", extend);
  const whole = element("div", list, more);
  extend();
  return whole;
}
