// What a verified proof does and does not establish. docs/security.md has the whole of it.

import type { Answer } from "../sworn/index.js";
import type { Job } from "./job.js";

function some(answers: readonly Answer[]): (holds: (answer: Answer) => boolean) => boolean {
  return (holds) => answers.some(holds);
}

function only(items: (string | false)[]): string[] {
  return items.filter((item) => item !== false);
}

/** What a reader must know before the text. */
export function cautions(answers: readonly Answer[], job: Job): string[] {
  const any = some(answers);
  return only([
    !job.modelId &&
      "Anyone can make a commitment, so this does not yet say whose model it is. To know that, enter the published model id above.",
    any((own) => own.promptHidden && own.promptIds.length === 0) &&
      "The prompt is hidden, and was not checked. A prompt can make a model write almost anything.",
    any((own) => own.prefixTokens > 0) &&
      "The model had a hidden system prompt, which can say anything. Get its file from where the owner published it.",
    !job.request &&
      any((own) => !own.usualPromptIds) &&
      "The model was given other tokens than those of the prompt’s text, so it may have read something that you cannot see. The details list them.",
    any((own) => own.stop === "limit") &&
      "A limit on its length ended the answer. The model might have gone on.",
    any((own) => own.stop === "stop") &&
      "A stop string ended the answer. The model might have gone on.",
    any((own) => own.ignoreEos) &&
      "The model was made to go on, even where it would have ended its answer.",
    any((own) => own.streamReplaced) &&
      "The pieces that were streamed are not this answer. The stream’s end replaced them.",
    any((own) => (own.choices ?? 1) > 1) &&
      "The request asks for several answers, and this is the first. Each of the others needs its own proof.",
  ]);
}

export function limits(
  answers: readonly Answer[],
  job: Job,
): { shown: string[]; notShown: string[] } {
  const any = some(answers);
  const shown = only([
    any((own) => own.maxNewTokens > 0) &&
      "Nobody edited the answer, or had a different model write it.",
    any((own) => own.logProbability !== null) &&
      "Nobody changed the score, or took it from a different model.",
    "Every proof that passes for this model id comes from the very same model.",
    !!job.request && "It answers just the request that you gave.",
    !!job.response && "It is the answer in the response that you gave.",
  ]);
  const notShown = only([
    "That the answer is true, or that the model is any good or is what its name says.",
    !job.request &&
      (job.isCertificate
        ? "That these are the right questions. Hard ones may have been left out."
        : "Who asked, or when. Check that the prompt is the one you expect."),
    any((own) => own.messages?.slice(0, -1).some(({ role }) => role === "assistant") ?? false) &&
      "That the model wrote the assistant’s earlier messages. Here they are only part of the prompt.",
    any((own) => own.decoding === "sampled" && (!job.request || own.seedChosenByProver)) &&
      "That this is a typical answer. It was drawn at random, and whoever chose the seed could have tried many.",
  ]);
  return { shown, notShown };
}
