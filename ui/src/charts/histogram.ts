import { formatNumber, formatTick, labelOf } from "../data/format";
import { extent, numberField, optionalField } from "./fields";
import { categoryAxis, type ChartInput, frame, type Mark, type Option, tip, valueAxis } from "./parts";

/** The smallest of 1, 2 and 5 times a power of ten that is at least `width`. */
function roundWidth(width: number): number {
  const power = 10 ** Math.floor(Math.log10(width));
  return power * ([1, 2, 5].find((step) => step * power >= width) ?? 10);
}

/** Each row counts once, or as many times as its `y` says. */
export function histogram({ spec, data, theme }: ChartInput): Option {
  const x = numberField(spec, data, spec.x);
  const weight = optionalField(spec, data, spec.y[0], numberField);
  const rows = data.rows.filter((row) => Number.isFinite(x.position(row)));
  const [low, high] = extent(rows, x);
  const whole = rows.every((row) => Number.isInteger(x.position(row)));
  const width = roundWidth(Math.max((high - low) / (spec.bins ?? 30), whole ? 1 : 0) || 1);
  // Without the rounding, 0.3 / 0.1 would fall in the bin below.
  const binOf = (value: number): number => Math.floor(Number((value / width).toPrecision(15)));
  const first = binOf(low);
  const counts = new Array<number>(binOf(high) - first + 1).fill(0);
  for (const row of rows) {
    const bin = binOf(x.position(row)) - first;
    counts[bin] = (counts[bin] ?? 0) + (weight ? weight.position(row) || 0 : 1);
  }
  const edge = (bin: number): string => formatTick((first + bin) * width, x.format);
  const formatter = ([mark]: Mark[]): HTMLElement => {
    const bin = mark?.dataIndex ?? 0;
    const line = { name: weight ? labelOf(weight.name) : "Rows", value: formatNumber(counts[bin] ?? 0) };
    return tip(`${edge(bin)} to under ${edge(bin + 1)}`, [line]);
  };
  return {
    ...frame(theme, 1, { trigger: "axis", axisPointer: { type: "none" }, formatter }),
    xAxis: categoryAxis(
      theme,
      counts.map((_, bin) => edge(bin)),
    ),
    yAxis: valueAxis(theme),
    series: { type: "bar", barCategoryGap: "8%", itemStyle: { borderRadius: [2, 2, 0, 0] }, data: counts },
  };
}
