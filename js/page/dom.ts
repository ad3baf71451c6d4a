// Builds elements. No string ever becomes markup.

import { HIDDEN, visible } from "../sworn/visible.js";

export type Child = Node | string | false | null;

const HIDDEN_RUN = new RegExp(`((?:(?![\\n\\t])${HIDDEN.source})+)`, "u");
/** Past so many, escapes are plain text, so that a hostile text cannot stall the page. */
const MARKED_RUNS = 1000;

/** `kind` is a tag, with any classes after it, as in `p.hint`. */
export function element(kind: string, ...children: Child[]): HTMLElement {
  const [tag = "", ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const child of children) if (child) made.append(child);
  return made;
}

/** A text that a stranger may have chosen, with its invisible characters as escapes. */
export function quoted(text: string, tag = "div"): HTMLElement {
  const made = element(`${tag}.quoted`);
  made.dir = "auto";
  made.translate = false;
  text.split(HIDDEN_RUN).forEach((part, index) => {
    const shown = index % 2 ? visible(part) : part;
    made.append(index % 2 && index < 2 * MARKED_RUNS ? element("span.escape", shown) : shown);
  });
  return made;
}

/** Its contents are made when it is first opened. */
export function folded(summary: string, contents: () => Child[]): HTMLElement {
  const made = element("details", element("summary", summary));
  made.addEventListener("toggle", () => made.append(element("div", ...contents())), { once: true });
  return made;
}

export function button(label: string, onClick: () => void): HTMLElement {
  const made = element("button", label);
  made.setAttribute("type", "button");
  made.addEventListener("click", onClick);
  return made;
}

export function byId<T extends HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}
