import type { Format } from "./types";

const LOCALE = "en-US";
const money = (currency: string): Intl.NumberFormatOptions => ({ style: "currency", currency });
const STYLES: Partial<Record<Format, Intl.NumberFormatOptions>> = {
  integer: { maximumFractionDigits: 0 },
  decimal: { minimumFractionDigits: 2, maximumFractionDigits: 2 },
  compact: { notation: "compact", maximumSignificantDigits: 3 },
  percent: { style: "percent", maximumFractionDigits: 1, signDisplay: "negative" },
  usd: money("USD"),
  eur: money("EUR"),
  gbp: money("GBP"),
};
const FORMATTERS = new Map(
  Object.entries(STYLES).map(([name, style]) => [name, new Intl.NumberFormat(LOCALE, style)]),
);

function formatBytes(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log10(Math.abs(bytes)) / 3)));
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${units[power] ?? ""}`;
}

/** Text is never turned into a double on the way, and the default format drops no digit. */
export function formatNumber(value: string | number, format: Format = "number"): string {
  const text = String(value);
  if (format === "plain" || !Number.isFinite(Number(text))) return text;
  if (format === "bytes") return formatBytes(Number(text));
  return (
    FORMATTERS.get(format)?.format(text as `${number}`) ??
    text.replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","))
  );
}

/** A short form for an axis. */
export function formatTick(value: number, format: Format = "number"): string {
  if (format === "plain" || format === "bytes") return formatNumber(value, format);
  const { style, currency } = STYLES[format] ?? {};
  // Compact, the years 1995 and 2000 would be 1.995K and 2K.
  const notation = Math.abs(value) < 10_000 ? "standard" : "compact";
  return value.toLocaleString(LOCALE, {
    style,
    currency,
    notation,
    useGrouping: "min2",
    maximumSignificantDigits: 6,
  });
}
