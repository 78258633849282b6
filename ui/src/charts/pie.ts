import { labelOf } from "../data/words";
import { Failure } from "../data/problem";
import { field, numberField, rowsByPlace } from "./fields";
import { type ChartInput, dimmed, frame, type Mark, type Option } from "./parts";
import { tip } from "./tooltip";

export function pie({ spec, data, theme, picked }: ChartInput): Option {
  const x = field(spec, data, spec.x);
  const y = numberField(spec, data, spec.y[0]);
  const rows = [...rowsByPlace(data.rows, x).values()];
  if (rows.some((row) => y.position(row) < 0)) {
    throw new Failure({
      message: `column "${y.name}" has a negative value, which a pie cannot show`,
      hint: "Use a bar chart.",
    });
  }
  const formatter = (mark: Mark): HTMLElement => {
    const row = rows[mark.dataIndex] ?? [];
    return tip(x.label(row), [
      { name: labelOf(y.name), value: `${y.text(row)} (${mark.percent ?? 0}%)`, colour: mark.color },
    ]);
  };
  return {
    ...frame(theme, rows.length, { formatter }),
    series: {
      type: "pie",
      top: 28,
      radius: ["50%", "76%"],
      percentPrecision: 1,
      minShowLabelAngle: 8,
      label: { formatter: "{d}%", color: theme.muted, fontSize: 11 },
      labelLine: { length: 6, length2: 4, lineStyle: { color: theme.line } },
      itemStyle: { borderColor: theme.surface, borderWidth: 2, borderRadius: 4 },
      data: rows.map((row) => ({
        name: x.label(row),
        value: y.position(row),
        pick: x.cell(row),
        itemStyle: dimmed(picked, x.cell(row)),
      })),
    },
  };
}
