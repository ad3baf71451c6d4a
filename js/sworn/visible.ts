/** It gives an emoji its colours. A digit is an emoji only on a keycap. */
const SELECTOR = /(?<=\p{Emoji})(?<![0-9#*])\uFE0F|(?<=[0-9#*])\uFE0F\u20E3/u;

/** Control, formatting, ignorable and unassigned characters, and all spaces but the plain one. */
export const HIDDEN: RegExp = new RegExp(
  `(?! |${SELECTOR.source})[\\p{C}\\p{Z}\\p{Default_Ignorable_Code_Point}]`,
  "gu",
);

/** The text with each hidden character written as an escape. */
export function visible(text: string): string {
  return text.replace(HIDDEN, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}
