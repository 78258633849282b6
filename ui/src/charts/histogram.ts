import { formatNumber, formatTick } from "../data/format";
import { labelOf } from "../data/words";
import { extent, numberField, optionalField } from "./fields";
import { categoryAxis, type ChartInput, frame, type Mark, type Option, valueAxis } from "./parts";
import { tip } from "./tooltip";

/** The smallest of 1, 2 and 5 times a power of ten that is at least `width`. */
function roundWidth(width: number): number {
  const power = 10 ** Math.floor(Math.log10(width));
  return power * ([1, 2, 5].find((step) => step * power >= width) ?? 10);
}

/** Doubles leave noise in the last digits of a sum or a product. */
const tidy = (value: number): number => (Number.isInteger(value) ? value : Number(value.toPrecision(15)));

/** Each row counts once, or as many times as its `y` says. */
export function histogram({ spec, data, theme }: ChartInput): Option {
  const x = numberField(spec, data, spec.x);
  const weight = optionalField(spec, data, spec.y[0], numberField);
  const rows = data.rows.filter((row) => Number.isFinite(x.position(row)));
  const [low, high] = extent(rows, x);
  const whole = rows.every((row) => Number.isInteger(x.position(row)));
  // A narrower bin would have edges that a double cannot tell apart.
  const narrowest = Math.max(whole ? 1 : 0, Math.max(-low, high) * 1e-14);
  const width = roundWidth(Math.max((high - low) / (spec.bins ?? 30), narrowest) || 1);
  // Untidied, 0.3 / 0.1 would fall in the bin below.
  const binOf = (value: number): number => Math.floor(tidy(value / width));
  const first = binOf(low);
  const counts = new Array<number>(binOf(high) - first + 1).fill(0);
  for (const row of rows) {
    const bin = binOf(x.position(row)) - first;
    counts[bin] = (counts[bin] ?? 0) + (weight ? weight.position(row) || 0 : 1);
  }
  const edge = (bin: number): number => tidy((first + bin) * width);
  const exact = (bin: number): string => formatNumber(edge(bin), x.format === "plain" ? "plain" : "number");
  const ticks = counts.map((_, bin) => formatTick(edge(bin), x.format));
  const formatter = ([mark]: Mark[]): HTMLElement => {
    const bin = mark?.dataIndex ?? 0;
    const value = formatNumber(tidy(counts[bin] ?? 0));
    return tip(`${exact(bin)} to under ${exact(bin + 1)}`, [
      { name: weight ? labelOf(weight.name) : "Rows", value },
    ]);
  };
  return {
    ...frame(theme, 1, { trigger: "axis", axisPointer: { type: "none" }, formatter }),
    xAxis: categoryAxis(
      theme,
      new Set(ticks).size === ticks.length ? ticks : counts.map((_, bin) => exact(bin)),
    ),
    yAxis: valueAxis(theme),
    series: { type: "bar", barCategoryGap: "8%", itemStyle: { borderRadius: [2, 2, 0, 0] }, data: counts },
  };
}
