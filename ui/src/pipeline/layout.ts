import { Graph, layout as dagre } from "@dagrejs/dagre";
import type { GraphNode } from "./nodes";

export const NODE = { width: 196, height: 56 };
const GAP = { across: 64, down: 20 };
/** Dagre's time grows faster than the number of nodes plus the columns that edges cross. */
const MOST_FOR_DAGRE = 600;

export interface Point {
  x: number;
  y: number;
}

interface Layout {
  /** The top left corner of each node. */
  places: Map<string, Point>;
  edges: { from: string; to: string; path: string }[];
  width: number;
  height: number;
}

type Edge = [from: string, to: string];
type Placed = Pick<Layout, "places"> & { bends?: (edge: Edge) => Point[] };

function depths(nodes: GraphNode[]): Map<string, number> {
  const found = new Map<string, number>();
  for (const { id, deps } of nodes)
    found.set(id, Math.max(0, ...deps.map((dep) => (found.get(dep) ?? -1) + 1)));
  return found;
}

function byDagre(nodes: GraphNode[], edges: Edge[]): Placed {
  const graph = new Graph().setGraph({
    rankdir: "LR",
    ranksep: GAP.across,
    nodesep: GAP.down,
    edgesep: GAP.down,
  });
  for (const { id } of nodes) graph.setNode(id, { ...NODE });
  for (const [from, to] of edges) graph.setEdge(from, to, {});
  dagre(graph);
  const corner = ({ x, y }: Point): Point => ({ x: x - NODE.width / 2, y: y - NODE.height / 2 });
  // An edge's points alternate between the columns that it crosses and the gaps between them.
  const bends = ([from, to]: Edge): Point[] =>
    (graph.edge(from, to) as { points: Point[] }).points.slice(1, -1).filter((_, index) => index % 2);
  return { places: new Map(nodes.map(({ id }) => [id, corner(graph.node(id) as Point)])), bends };
}

/** A column for each depth, in which a node is as near as it can be to what it reads. */
function byDepth(nodes: GraphNode[], depth: Map<string, number>): Placed {
  const columns: GraphNode[][] = [];
  for (const node of nodes) (columns[depth.get(node.id) ?? 0] ??= []).push(node);
  const places = new Map<string, Point>();
  const step = NODE.height + GAP.down;
  const tallest = Math.max(...columns.map((column) => column.length));
  // Tall columns stand further apart, or the edges between them would be too steep to follow.
  const gap = Math.max(2 * GAP.across, Math.min(480, (tallest * step) / columns.length));
  const pull = ({ deps }: GraphNode): number =>
    deps.reduce((sum, dep) => sum + (places.get(dep)?.y ?? 0), 0) / (deps.length || 1);
  columns.forEach((column, index) => {
    let free = 0;
    column
      .toSorted((a, b) => pull(a) - pull(b))
      .forEach((node, row) => {
        const y = Math.min(Math.max(free, pull(node)), (tallest - column.length + row) * step);
        places.set(node.id, { x: index * (NODE.width + gap), y });
        free = y + step;
      });
  });
  return { places };
}

function pathOf(from: Point, bends: Point[], to: Point): string {
  let x = from.x + NODE.width;
  let y = from.y + NODE.height / 2;
  let path = `M${x},${y}`;
  const curveTo = (endX: number, endY: number): void => {
    path += `C${(x + endX) / 2},${y} ${(x + endX) / 2},${endY} ${endX},${endY}`;
    [x, y] = [endX, endY];
  };
  for (const bend of bends) {
    curveTo(bend.x - NODE.width / 2, bend.y);
    path += `H${(x += NODE.width)}`;
  }
  curveTo(to.x, to.y + NODE.height / 2);
  return path;
}

export function layOut(nodes: GraphNode[]): Layout {
  const depth = depths(nodes);
  const edges = nodes.flatMap(({ id, deps }) =>
    deps.filter((dep) => depth.has(dep)).map((dep): Edge => [dep, id]),
  );
  const work = edges.reduce(
    (sum, [from, to]) => sum + (depth.get(to) ?? 0) - (depth.get(from) ?? 0),
    nodes.length,
  );
  const { places, bends } = work <= MOST_FOR_DAGRE ? byDagre(nodes, edges) : byDepth(nodes, depth);
  const at = (id: string): Point => places.get(id) ?? { x: 0, y: 0 };
  const corners = [...places.values()];
  return {
    places,
    edges: edges.map(([from, to]) => ({
      from,
      to,
      path: pathOf(at(from), bends?.([from, to]) ?? [], at(to)),
    })),
    width: Math.max(0, ...corners.map(({ x }) => x)) + NODE.width,
    height: Math.max(0, ...corners.map(({ y }) => y)) + NODE.height,
  };
}
