import { BarChart, HeatmapChart, LineChart, PieChart, ScatterChart } from "echarts/charts";
import {
  GeoComponent,
  GridComponent,
  LegendComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
} from "echarts/components";
import { type ECharts, init, use } from "echarts/core";
import { CanvasRenderer, SVGRenderer } from "echarts/renderers";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Mark, Option } from "./parts";

use([BarChart, HeatmapChart, LineChart, PieChart, ScatterChart, CanvasRenderer, SVGRenderer]);
use([GeoComponent, GridComponent, LegendComponent, TooltipComponent, VisualMapContinuousComponent]);

interface Props {
  option: Option;
  label: string;
  height: number;
  /** SVG is sharper and prints better; a canvas copes with thousands of marks. */
  dense: boolean;
  onPick?: (value: string) => void;
}

export function Chart({ option, label, height, dense, onPick }: Props): VNode {
  const box = useRef<HTMLDivElement>(null);
  const chart = useRef<ECharts | undefined>(undefined);
  const pick = useRef(onPick);
  pick.current = onPick;

  useLayoutEffect(() => {
    if (!box.current) return;
    const made = (chart.current = init(box.current, null, { renderer: dense ? "canvas" : "svg" }));
    made.on("click", (mark) => {
      const value = (mark as Mark).data?.pick;
      if (value) pick.current?.(value);
    });
    const observer = new ResizeObserver(() => made.resize());
    observer.observe(box.current);
    return () => {
      observer.disconnect();
      made.dispose();
    };
  }, [dense]);
  useLayoutEffect(() => chart.current?.setOption(option, { notMerge: true }), [option, dense]);

  return (
    <div
      class={onPick ? "chart pickable" : "chart"}
      role="img"
      aria-label={label}
      style={{ minHeight: `${height}px` }}
    >
      <div ref={box} />
    </div>
  );
}
