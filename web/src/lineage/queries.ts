import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { send } from "../api/client";
import type {
  LineageDataset,
  LineageDatasetVersion,
  LineageFieldSummary,
  LineageID,
  LineageJob,
  LineageMatch,
  LineageNode,
  LineageRun,
} from "../api/schema";

// These follow the routes of Marquez's API.

async function get<T>(segments: string[], query: Record<string, string> = {}): Promise<T> {
  return (await send(`api/v1/${segments.map(encodeURIComponent).join("/")}?${new URLSearchParams(query)}`)).json();
}

/** Other tools' events change no run of ours, so the socket does not tell of them. */
const useLineage = <T>(key: unknown[], queryFn: () => Promise<T>) =>
  useQuery({ queryKey: ["lineage", ...key], queryFn, refetchInterval: 15_000, placeholderData: keepPreviousData });

export const mostListed = 100;

export const useNamespaces = () =>
  useLineage(["namespaces"], async () => {
    const { namespaces } = await get<{ namespaces: { name: string }[] }>(["namespaces"], { limit: "1000" });
    return namespaces.map(({ name }) => name);
  });

export const useMatches = (q: string, namespace = "") =>
  useLineage(["search", q, namespace], async () => {
    const query = { ...(q.trim() && { q }), namespace, sort: "updated_at", limit: `${mostListed}` };
    return { q, matches: (await get<{ results: LineageMatch[] }>(["search"], query)).results };
  });

export type JobSummary = Omit<LineageJob, "latestRuns" | "facets" | "currentVersion" | "labels" | "tags">;

export type GraphNode = LineageNode &
  ({ type: "JOB"; data: JobSummary } | { type: "DATASET"; data: Omit<LineageDataset, "facets" | "columnLineage"> });

/** What a node is made from and what is made from it. With no direction, Marquez's API would add their other relatives. */
export const useGraph = (nodeId: string, directions: string[], depth: string) =>
  useLineage(["graph", nodeId, directions, depth], async () => {
    const halves = directions.map((direction) => get<{ graph: GraphNode[] }>(["lineage"], { nodeId, direction, depth }));
    const nodes = (await Promise.all(halves)).flatMap((half) => half.graph);
    return [...Map.groupBy(nodes, (node) => node.id).values()].map((copies) => ({
      ...(copies[0] as GraphNode),
      from: [...new Set(copies.flatMap((copy) => copy.inEdges.map((edge) => edge.origin)))],
    }));
  });

export const fieldNode = (namespace: string, dataset: string, field: string) => `datasetField:${namespace}:${dataset}:${field}`;

export const useColumnGraph = (nodeId: string) =>
  useLineage(["columns", nodeId], async () => {
    type Column = LineageNode & { data: LineageFieldSummary };
    const { graph } = await get<{ graph: Column[] }>(["column-lineage"], { nodeId, withDownstream: "true" });
    // In this graph an edge's origin is always the node that lists it.
    return graph.map((node) => ({ ...node, from: node.inEdges.map((edge) => edge.destination) }));
  });

const pathOf = (kind: string, { namespace, name }: LineageID) => ["namespaces", namespace, kind, name];
const latest = { limit: "20" };

export const useDataset = (id: LineageID) => useLineage(["dataset", id], () => get<LineageDataset>(pathOf("datasets", id)));

export const useVersions = (id: LineageID) =>
  useLineage(["versions", id], () => get<{ versions: LineageDatasetVersion[] }>([...pathOf("datasets", id), "versions"], latest));

export const useJobRuns = (id: LineageID) =>
  useLineage(["runs", id], () => get<{ runs: LineageRun[] }>([...pathOf("jobs", id), "runs"], latest));
