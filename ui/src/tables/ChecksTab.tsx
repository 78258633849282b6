import type { VNode } from "preact";
import { path } from "../data/api";
import type { Check } from "../data/runTypes";
import { formatTime } from "../data/time";
import type { Table } from "../data/types";
import { POLL_MS, useApi } from "../data/useApi";
import { CheckDetail, findingOf } from "../runs/CheckDetail";
import { href } from "../shell/router";
import { Empty, Pending } from "../widgets/Notices";
import { toneOf } from "../widgets/Status";

const MOST_RESULTS = 30;

/** A bar for each result, oldest first, as tall as its failing rows are many. */
function History({ results, table }: { results: Check[]; table: string }): VNode {
  const most = Math.max(1, ...results.map((result) => result.failing_rows ?? 0));
  return (
    <span class="history">
      {results.toReversed().map((result) => {
        const label = [formatTime(result.time), result.status, findingOf(result)].filter(Boolean).join(" · ");
        const height = `${30 + (70 * (result.failing_rows ?? 0)) / most}%`;
        return (
          <a
            key={result.run}
            class={toneOf(result.status)}
            href={href(["runs", result.run], { action: table })}
            title={label}
            aria-label={label}
            style={{ height }}
          />
        );
      })}
    </span>
  );
}

export function ChecksTab({ table }: { table: Table }): VNode {
  const loaded = useApi<{ checks: Check[] }>(path`checks?table=${table.name}&limit=500`, {
    every: 2 * POLL_MS,
  });
  if (!loaded.data) return <Pending of={loaded} />;
  const { checks } = loaded.data;
  if (!checks.length) return <Empty title="No check has been run on this table" />;
  const latest = checks.filter((check) => check === checks.find(({ name }) => name === check.name));
  return (
    <div class="card checks">
      {latest
        .toSorted((a, b) => a.name.localeCompare(b.name))
        .map((check) => (
          <CheckDetail key={check.name} check={check}>
            <History
              results={checks.filter(({ name }) => name === check.name).slice(0, MOST_RESULTS)}
              table={table.name}
            />
          </CheckDetail>
        ))}
    </div>
  );
}
