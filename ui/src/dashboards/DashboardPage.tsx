import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { api, path } from "../data/api";
import { type Dashboard, MOST_ROWS, type Rows, type Tile } from "../data/types";
import { POLL_MS, useApi } from "../data/useApi";
import { setQuery } from "../shell/router";
import { Pending, ProblemBox } from "../widgets/Notices";
import { PageHeader } from "../widgets/PageHeader";
import { Ago, useNow } from "../widgets/Time";
import { FilterControl } from "./FilterControl";
import { TileCard } from "./TileCard";

function Age({ updated, staleMs }: { updated: string; staleMs: number }): VNode {
  const stale = useNow() - Date.parse(updated) > staleMs && staleMs > 0;
  return (
    <span class={stale ? "age warn" : "age"}>
      {stale ? "Stale: updated" : "Updated"} <Ago time={updated} />
    </span>
  );
}

interface TileProps {
  dashboard: Dashboard;
  tile: Tile;
  index: number;
  values: Map<string, string>;
  onSet: (filter: string, value: string) => void;
}

function LiveTile({ dashboard, tile, index, values, onSet }: TileProps): VNode {
  const { clicks } = tile;
  const route = path`dashboards/${dashboard.name}/tiles/${index}`;
  const used = tile.filters.filter((name) => name !== clicks);
  const body = { filters: Object.fromEntries(used.map((name) => [name, values.get(name)])) };
  // A new version waits for the query under way, or a tile slower than its stream would never show.
  const asked = useRef({ tile, loading: false });
  if (!asked.current.loading) asked.current.tile = tile;
  const { version, updated } = asked.current.tile;
  const result = useApi<Rows>(route, { body, version });
  asked.current.loading = !!result.loading;
  const picked = clicks && values.get(clicks);
  return (
    <TileCard
      tile={tile}
      result={result}
      age={updated && <Age updated={updated} staleMs={dashboard.stale_ms} />}
      picked={picked}
      onPick={clicks ? (value) => onSet(clicks, value === picked ? "" : value) : undefined}
      loadAll={() => api<Rows>(route, { ...body, limit: MOST_ROWS })}
    />
  );
}

export function DashboardPage({ name, query }: { name: string; query: URLSearchParams }): VNode {
  const loaded = useApi<Dashboard>(path`dashboards/${name}`, { every: POLL_MS });
  const dashboard = loaded.data;
  if (!dashboard) return <Pending of={loaded} />;
  const defaults = new Map(dashboard.filters.map((filter) => [filter.name, filter.default ?? ""]));
  const values = new Map(
    [...defaults].map(([filter, otherwise]) => [filter, query.get(filter) ?? otherwise]),
  );
  const set = (filter: string, value: string, replace?: boolean): void =>
    setQuery({ [filter]: value === defaults.get(filter) ? null : value }, replace);
  const changed = [...defaults.keys()].filter((filter) => query.has(filter));
  return (
    <>
      <PageHeader title={dashboard.title} description={dashboard.description} />
      {loaded.error?.file && <ProblemBox problem={loaded.error} />}
      {dashboard.filters.length > 0 && (
        <div class="filters" role="group" aria-label="Filters">
          {dashboard.filters.map((filter) => (
            <FilterControl
              key={filter.name}
              dashboard={name}
              filter={filter}
              value={values.get(filter.name) ?? ""}
              onChange={(value, replace) => set(filter.name, value, replace)}
            />
          ))}
          {changed.length > 0 && (
            <button
              class="plain"
              onClick={() => setQuery(Object.fromEntries(changed.map((filter) => [filter, null])))}
            >
              Reset
            </button>
          )}
        </div>
      )}
      <div class="tiles">
        {dashboard.tiles.map((tile, index) => (
          <LiveTile key={index} dashboard={dashboard} tile={tile} index={index} values={values} onSet={set} />
        ))}
      </div>
    </>
  );
}
