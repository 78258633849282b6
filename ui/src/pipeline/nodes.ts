// The graph that is drawn: the project's actions, and the dashboards that read them.
import type { Action, ServerStatus } from "../data/runTypes";
import type { DashboardSummary } from "../data/types";

export interface GraphNode {
  id: string;
  title: string;
  kind: string;
  status: string;
  deps: string[];
  action?: Action;
  dashboard?: DashboardSummary;
}

function statusOf(action: Action, streams: ServerStatus["streams"], fed: Set<string>): string {
  const stream = streams.find(({ name }) => name === action.name);
  if (stream) return stream.status === "running" ? "live" : stream.status;
  if (action.disabled) return "disabled";
  if (action.last) return action.last.status;
  if (action.kind === "declaration") return "declared";
  return fed.has(action.name) ? "stream-fed" : "not run";
}

export function graphNodes(
  actions: Action[],
  dashboards: DashboardSummary[],
  streams: ServerStatus["streams"],
): GraphNode[] {
  const known = new Set(actions.map((action) => action.name));
  // A stream builds what depends on it without leaving runs in the history.
  const fed = new Set(streams.map(({ name }) => name));
  for (const { name, deps } of actions) if (deps.some((dep) => fed.has(dep))) fed.add(name);
  const owner = (table: string): string => (known.has(table) ? table : table.replace(/_quarantine$/, ""));
  return [
    ...actions.map((action) => ({
      id: action.name,
      title: action.name,
      kind: action.stream ? "stream" : action.kind,
      status: statusOf(action, streams, fed),
      deps: action.deps.filter((name) => known.has(name)),
      action,
    })),
    ...dashboards.map((dashboard) => ({
      id: `dashboards/${dashboard.name}`,
      title: dashboard.title,
      kind: "dashboard",
      status: dashboard.error ? "broken" : "dashboard",
      deps: [...new Set(dashboard.tables.map(owner))].filter((name) => known.has(name)),
      dashboard,
    })),
  ];
}

/** The node, all that it depends on, and all that depends on it. The nodes are in the graph's order. */
export function lineage(nodes: GraphNode[], id: string): Set<string> {
  const [up, down] = [new Set([id]), new Set([id])];
  for (const node of nodes) if (node.deps.some((dep) => down.has(dep))) down.add(node.id);
  for (const node of nodes.toReversed()) if (up.has(node.id)) node.deps.forEach((dep) => up.add(dep));
  return new Set([...up, ...down]);
}
