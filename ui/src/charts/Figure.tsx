import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { formatNumber } from "../data/format";
import { problemOf } from "../data/problem";
import type { ChartSpec, Column, Rows } from "../data/types";
import { DataTable } from "../widgets/DataTable";
import { Empty, ProblemBox } from "../widgets/Notices";
import { bigNumber } from "./BigNumber";
import { cartesian } from "./cartesian";
import { Chart } from "./Chart";
import { formatOf } from "./fields";
import { heatmap } from "./heatmap";
import { histogram } from "./histogram";
import { map } from "./map";
import type { ChartInput } from "./parts";
import { pie } from "./pie";
import { scatter } from "./scatter";
import { useTheme } from "./theme";

const OPTIONS = { line: cartesian, area: cartesian, bar: cartesian, pie, scatter, heatmap, histogram, map };
const DEFAULT_HEIGHT = 260;
const DENSE_ROWS = 1500;

interface Props {
  spec: ChartSpec;
  data: Rows;
  asTable?: boolean;
  picked?: string;
  onPick?: (value: string) => void;
}

function table(spec: ChartSpec, data: Rows): VNode {
  const show = (cell: string, column: Column): string | undefined => {
    const format = column.kind === "number" && formatOf(spec, column.name);
    return format ? formatNumber(cell, format) : undefined;
  };
  const ROW_HEIGHT = 33;
  const pageSize =
    spec.chart === "table" && !spec.height
      ? 10
      : Math.floor((spec.height ?? DEFAULT_HEIGHT) / ROW_HEIGHT) - 1;
  return <DataTable data={data} pageSize={pageSize} show={show} />;
}

function figure(input: ChartInput, onPick: Props["onPick"]): VNode {
  const { spec, data } = input;
  if (spec.chart === "table") return table(spec, data);
  if (spec.chart === "number") return bigNumber(spec, data);
  const label = `${spec.title ?? "Result"}: ${spec.chart} chart`;
  return (
    <Chart
      option={OPTIONS[spec.chart](input)}
      label={label}
      height={spec.height ?? DEFAULT_HEIGHT}
      dense={data.rows.length > DENSE_ROWS}
      onPick={onPick}
    />
  );
}

/** Rows as the chart that `spec` asks for, or the reason why they cannot be. */
export function Figure({ spec, data, asTable, picked, onPick }: Props): VNode {
  const theme = useTheme();
  return useMemo(() => {
    if (!data.rows.length) return <Empty title="No rows" />;
    try {
      return asTable ? table(spec, data) : figure({ spec, data, theme, picked }, onPick);
    } catch (thrown) {
      return <ProblemBox problem={problemOf(thrown)} />;
    }
  }, [JSON.stringify(spec), data, asTable, theme, picked]);
}
