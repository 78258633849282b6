import {
  ChartColumn,
  Eye,
  FileInput,
  Layers,
  Link2,
  Maximize,
  Minus,
  Plus,
  Radio,
  ShieldCheck,
  Table2,
  Wrench,
} from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { plural, sentence } from "../data/words";
import { toneOf } from "../widgets/Status";
import { layOut, NODE } from "./layout";
import type { GraphNode } from "./nodes";
import { Viewport } from "./viewport";

const ICONS = new Map(
  Object.entries({
    source: FileInput,
    stream: Radio,
    view: Eye,
    incremental: Layers,
    operation: Wrench,
    assertion: ShieldCheck,
    declaration: Link2,
    dashboard: ChartColumn,
  }),
);

function NodeFace({ node }: { node: GraphNode }): VNode {
  const Icon = ICONS.get(node.kind) ?? Table2;
  const rows = node.status === "built" && node.action?.last?.rows;
  return (
    <>
      <span class="name">
        <Icon />
        <strong>{node.title}</strong>
      </span>
      <small>
        <span>{sentence(node.status)}</span>
        {rows ? plural(rows, "row") : node.action && node.kind}
      </small>
    </>
  );
}

interface Props {
  nodes: GraphNode[];
  selected?: string;
  /** The nodes that stand out; all of them if undefined. */
  lit?: Set<string>;
  onSelect: (id: string) => void;
}

export function GraphView({ nodes, selected, lit, onSelect }: Props): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const viewport = useRef<Viewport | undefined>(undefined);
  const layout = useMemo(() => layOut(nodes), [JSON.stringify(nodes.map(({ id, deps }) => [id, deps]))]);
  const fit = (): void => viewport.current?.fit(layout.width, layout.height);
  const reveal = (id = ""): void => {
    const place = layout.places.get(id);
    if (place) viewport.current?.reveal(place);
  };
  useLayoutEffect(() => {
    if (frame.current && content.current) viewport.current ??= new Viewport(frame.current, content.current);
    fit();
  }, [layout]);
  useLayoutEffect(() => reveal(selected), [layout, selected]);

  const isLit = (id: string): boolean => !lit || lit.has(id);
  const edges = (bright: boolean): string =>
    layout.edges
      .flatMap(({ from, to, path }) => ((isLit(from) && isLit(to)) === bright ? path : []))
      .join("");
  return (
    <div
      ref={frame}
      class="card graph"
      tabIndex={0}
      role="group"
      aria-label="Graph. Arrow keys pan, plus and minus zoom."
    >
      <div ref={content} class="graph-content">
        <svg width={layout.width} height={layout.height} aria-hidden="true">
          <path class="dim" d={edges(false)} />
          <path class={selected ? "lit" : undefined} d={edges(true)} />
        </svg>
        {nodes.map((node) => {
          const { x = 0, y = 0 } = layout.places.get(node.id) ?? {};
          return (
            <button
              key={node.id}
              class={`node ${toneOf(node.status)}${isLit(node.id) ? "" : " dim"}`}
              style={{ left: `${x}px`, top: `${y}px`, width: `${NODE.width}px`, height: `${NODE.height}px` }}
              title={node.title}
              aria-pressed={node.id === selected}
              onClick={() => onSelect(node.id)}
              onFocus={(event) => event.currentTarget.matches(":focus-visible") && reveal(node.id)}
            >
              <NodeFace node={node} />
            </button>
          );
        })}
      </div>
      <div class="card zoom">
        <button class="icon" aria-label="Zoom in" onClick={() => viewport.current?.zoom(1.4)}>
          <Plus />
        </button>
        <button class="icon" aria-label="Zoom out" onClick={() => viewport.current?.zoom(1 / 1.4)}>
          <Minus />
        </button>
        <button class="icon" aria-label="Show the whole graph" onClick={fit}>
          <Maximize />
        </button>
      </div>
    </div>
  );
}
