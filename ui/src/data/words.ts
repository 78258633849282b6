import { formatNumber } from "./format";

export const plural = (count: number, noun: string): string =>
  `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A first word that is a file's or a table's name stays as it is. */
export const sentence = (text: string): string =>
  text.replace(/^\p{L}(?=[\p{L}\d]*( |$))/u, (first) => first.toUpperCase());

/** "pickup_date" as "Pickup date". */
export const labelOf = (name: string): string => sentence(name.replaceAll("_", " ").trim());
