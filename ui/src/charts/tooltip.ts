import type { Row } from "../data/types";
import { labelOf } from "../data/words";
import type { Field } from "./fields";

interface TipLine {
  name: string;
  value: string;
  colour?: string;
}

function element(tag: string, text = ""): HTMLElement {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** Built from nodes, because ECharts would take a string for HTML. */
export function tip(title: string | undefined, lines: TipLine[]): HTMLElement {
  const box = element("div");
  if (title) box.append(element("strong", title));
  for (const { name, value, colour } of lines) {
    const line = box.appendChild(element("p"));
    if (colour) line.appendChild(element("i")).style.background = colour;
    line.append(element("span", name), element("b", value));
  }
  return box;
}

export function rowTip(
  title: string | undefined,
  row: Row | undefined,
  fields: (Field | undefined)[],
): HTMLElement {
  const known = fields.filter((each) => each !== undefined);
  return tip(title, row ? known.map((each) => ({ name: labelOf(each.name), value: each.text(row) })) : []);
}
