import { layout as arrange, graphlib } from "@dagrejs/dagre";

export interface Vertex {
  id: string;
  /** The ids of the nodes that lead to this one. */
  from: string[];
}

export interface Point {
  x: number;
  y: number;
}

export interface Layout {
  /** The top left corner of each node. */
  places: Map<string, Point>;
  edges: { from: string; to: string; points: Point[] }[];
  width: number;
  height: number;
}

export const nodeHeight = 46;
const gap = { x: 44, y: 14 };
const margin = 20;

/** Dagre untangles edges well, but takes seconds over a few hundred of them. */
const mostForDagre = 200;

export function layOut(nodes: Vertex[], nodeWidth: number): Layout {
  const ids = new Set(nodes.map((node) => node.id));
  const links = nodes.flatMap(({ id, from }) => from.filter((f) => f !== id && ids.has(f)).map((f) => ({ from: f, to: id })));
  const isSmall = nodes.length + links.length <= mostForDagre && links.length > 0;
  const { places, bends } = isSmall ? untangled(nodes, links, nodeWidth) : inColumns(nodes, links, nodeWidth);
  const edges = links.map((link) => {
    const [start, end] = [places.get(link.from), places.get(link.to)] as [Point, Point];
    const middle = nodeHeight / 2;
    return {
      ...link,
      points: [{ x: start.x + nodeWidth, y: start.y + middle }, ...bends(link), { x: end.x, y: end.y + middle }],
    };
  });
  const furthest = (axis: "x" | "y") =>
    [...places.values(), ...edges.flatMap((edge) => edge.points.slice(1, -1))].reduce((most, at) => Math.max(most, at[axis]), 0);
  return { places, edges, width: furthest("x") + nodeWidth + margin, height: furthest("y") + nodeHeight + margin };
}

type Link = { from: string; to: string };

function untangled(nodes: Vertex[], links: Link[], width: number) {
  // Dagre keeps ids as the keys of objects, so it is given numbers rather than names such as "constructor".
  const keys = new Map(nodes.map((node, i) => [node.id, `${i}`]));
  const key = (id: string) => keys.get(id) as string;
  const graph = new graphlib.Graph();
  graph.setGraph({ rankdir: "LR", ranksep: gap.x, nodesep: gap.y, edgesep: gap.y, marginx: margin, marginy: margin });
  for (const { id } of nodes) graph.setNode(key(id), { width, height: nodeHeight });
  for (const { from, to } of links) graph.setEdge(key(from), key(to), {});
  arrange(graph);
  const corner = ({ x, y }: Point) => ({ x: x - width / 2, y: y - nodeHeight / 2 });
  return {
    places: new Map(nodes.map(({ id }) => [id, corner(graph.node(key(id)))])),
    // Every second point is where the edge crosses a column of nodes.
    bends: ({ from, to }: Link): Point[] =>
      (graph.edge(key(from), key(to)).points as Point[])
        .slice(1, -1)
        .filter((_, i) => i % 2 === 1)
        .flatMap(({ x, y }) => [-1, 1].map((side) => ({ x: x + (side * width) / 2, y }))),
  };
}

/** Puts each node one column after the last of its sources, in linear time. */
function inColumns(nodes: Vertex[], links: Link[], width: number) {
  const leaving = Map.groupBy(links, (link) => link.from);
  const unmet = new Map([...Map.groupBy(links, (link) => link.to)].map(([id, entering]) => [id, entering.length]));
  const places = new Map<string, Point>();
  let column = nodes.map((node) => node.id).filter((id) => !unmet.has(id));
  for (let x = margin; places.size < nodes.length; x += width + gap.x) {
    // Lineage can hold a cycle, which is entered anywhere.
    if (column.length === 0) column = [(nodes.find((node) => !places.has(node.id)) as Vertex).id];
    for (const [row, id] of column.entries()) places.set(id, { x, y: margin + row * (nodeHeight + gap.y) });
    column = column
      .flatMap((id) => leaving.get(id) ?? [])
      .map((link) => link.to)
      .filter((id) => unmet.set(id, (unmet.get(id) ?? 0) - 1).get(id) === 0 && !places.has(id));
  }
  return { places, bends: (): Point[] => [] };
}

/** An SVG path that passes each point level. */
export const curve = (points: Point[]) =>
  points
    .map(({ x, y }, i) => {
      const before = points[i - 1];
      if (!before) return `M${x},${y}`;
      const pull = Math.max(Math.abs(x - before.x) / 2, 16);
      return `C${before.x + pull},${before.y} ${x - pull},${y} ${x},${y}`;
    })
    .join("");
