/** Control, formatting and unassigned characters, and all spaces but the plain one. */
export const HIDDEN: RegExp = /(?! )[\p{C}\p{Z}]/gu;

/** The text with each hidden character written as an escape. */
export function visible(text: string): string {
  return text.replace(HIDDEN, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}
