// Lines, areas and bars.
import { labelOf } from "../data/words";
import type { Row } from "../data/types";
import { field, type Field, numberField, rowsByPlace, splitSeries } from "./fields";
import {
  categoryAxis,
  type ChartInput,
  dimmed,
  frame,
  type Mark,
  type Option,
  type Part,
  timeAxis,
  valueAxis,
} from "./parts";
import { tip } from "./tooltip";

interface Series {
  name: string;
  y: Field;
  rows: Map<string, Row>;
}

function seriesOf({ spec, data }: ChartInput, x: Field): Series[] {
  const columns = spec.y.map((name) => numberField(spec, data, name));
  if (!spec.series)
    return columns.map((y) => ({ name: labelOf(y.name), y, rows: rowsByPlace(data.rows, x) }));
  const groups = [...splitSeries(data.rows, field(spec, data, spec.series))];
  return columns.flatMap((y) => groups.map(([name, rows]) => ({ name, y, rows: rowsByPlace(rows, x) })));
}

function look({ spec }: ChartInput, points: number, alone: boolean): Part {
  if (spec.chart === "bar") {
    const corners = spec.horizontal ? [0, 3, 3, 0] : [3, 3, 0, 0];
    return {
      type: "bar",
      barMaxWidth: 44,
      barCategoryGap: "25%",
      itemStyle: { borderRadius: spec.stack ? 0 : corners },
    };
  }
  return {
    type: "line",
    symbol: "circle",
    symbolSize: 6,
    showSymbol: points <= 15,
    lineStyle: { width: spec.stack ? 1.25 : 2 },
    areaStyle: spec.chart === "area" ? { opacity: spec.stack && !alone ? 0.35 : 0.14 } : undefined,
  };
}

export function cartesian(input: ChartInput): Option {
  const { spec, data, theme, picked } = input;
  const x = field(spec, data, spec.x);
  const series = seriesOf(input, x);
  const isBar = spec.chart === "bar";
  // One row for each place along x. Categories keep the query's order.
  let places = [...new Map(data.rows.map((row) => [x.label(row), row])).values()];
  const continuous = !isBar && places.length > 1 && (x.kind === "time" || x.kind === "number");
  if (continuous) places = places.filter((row) => Number.isFinite(x.position(row)));
  if (continuous || x.kind === "time") places.sort((a, b) => x.position(a) - x.position(b));

  const point = ({ rows, y }: Series, place: Row): Part => {
    const row = rows.get(x.label(place));
    const value = row ? y.position(row) : spec.stack ? 0 : NaN;
    if (continuous) return { value: [x.position(place), value] };
    return { value, pick: x.cell(place), itemStyle: dimmed(picked, x.cell(place)) };
  };
  const formatter = (marks: Mark[]): HTMLElement => {
    const name = x.label(places[marks[0]?.dataIndex ?? 0] ?? []);
    const lines = marks.flatMap((mark) => {
      const own = series[mark.seriesIndex];
      const row = own?.rows.get(name);
      return own && row ? [{ name: own.name, value: own.y.text(row), colour: mark.color }] : [];
    });
    return tip(name, lines);
  };

  const numbers = {
    ...valueAxis(theme, x.format ?? "plain"),
    min: "dataMin",
    max: "dataMax",
    splitLine: { show: false },
    minInterval: x.type.endsWith("INT") || x.type === "INTEGER" ? 1 : 0,
  };
  const along = !continuous
    ? categoryAxis(theme, places.map(x.label))
    : x.kind === "time"
      ? timeAxis(theme)
      : numbers;
  const across = valueAxis(theme, series[0]?.y.format);
  const axisPointer = {
    type: isBar ? "shadow" : "line",
    lineStyle: { color: theme.muted },
    shadowStyle: { color: theme.muted, opacity: 0.08 },
  };
  return {
    ...frame(theme, series.length, { trigger: "axis", axisPointer, formatter }),
    ...(isBar && spec.horizontal
      ? { xAxis: across, yAxis: { ...along, inverse: true } }
      : { xAxis: along, yAxis: across }),
    series: series.map((own) => ({
      ...look(input, places.length, series.length === 1),
      name: own.name,
      stack: spec.stack ? "all" : undefined,
      data: places.map((place) => point(own, place)),
    })),
  };
}
