// The last verified turns of a client's chats, so that a next turn is proved after them.

import type { Answer } from "./answer.js";
import type { Message } from "./request.js";

const TURNS = 64;

export interface Turn {
  readonly id: string;
  readonly messages: readonly Message[];
  /** The reply without its reasoning. */
  readonly text: unknown;
  readonly answer: Answer;
}

export class Chats {
  /** The newest is first. */
  #turns: Turn[] = [];

  /** Of the longest turns that these messages go on from, the newest. */
  continuedBy(messages: readonly Message[]): Turn | undefined {
    const leadsThere = (turn: Turn): boolean => {
      const next = messages[turn.messages.length];
      return (
        next !== undefined &&
        [turn.text, turn.answer.reply].includes(next.content) &&
        JSON.stringify(messages.slice(0, turn.messages.length)) === JSON.stringify(turn.messages)
      );
    };
    return this.#turns.filter(leadsThere).sort((a, b) => b.messages.length - a.messages.length)[0];
  }

  remember(turn: Turn): void {
    this.#turns = [turn, ...this.#turns].slice(0, TURNS);
  }

  forget(turn: Turn | undefined): void {
    this.#turns = this.#turns.filter((own) => own !== turn);
  }
}
