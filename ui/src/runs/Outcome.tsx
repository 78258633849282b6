import type { VNode } from "preact";
import { formatNumber } from "../data/format";
import type { Run } from "../data/runTypes";

const TONES = [
  ["failed", "bad"],
  ["blocked", "warn"],
  ["built", "good"],
  ["unchanged", "quiet"],
] as const;

/** How many of a run's actions ended each way. */
export function Outcome({ run }: { run: Run }): VNode {
  return (
    <span class="outcome">
      {TONES.filter(([status]) => run[status]).map(([status, tone]) => (
        <span key={status} class={tone}>
          {formatNumber(run[status])} {status}
        </span>
      ))}
    </span>
  );
}
