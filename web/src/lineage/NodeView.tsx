import { Database } from "lucide-react";
import { Graph } from "../graph/Graph";
import { here, useSearch } from "../router";
import { Choice, Tabs } from "../ui/Filters";
import { Heading } from "../ui/Heading";
import { Loaded } from "../ui/Notice";
import { StatusIcon } from "../ui/Status";
import { DatasetDetail } from "./DatasetDetail";
import { JobDetail, statusOf } from "./JobDetail";
import { type GraphNode, useGraph } from "./queries";

/** A dataset or a job among its neighbours. Choosing another walks the graph. */
export function NodeView({ id }: { id: string }) {
  const { direction, depth = "3" } = useSearch();
  const query = useGraph(id, direction ? [direction] : ["upstream", "downstream"], depth);
  return (
    <Loaded query={query}>
      {(nodes) => {
        const node = nodes.find((node) => node.id === id);
        return (
          <>
            <Heading title={node?.data.name ?? id} beside={<span className="tag">{node?.type.toLowerCase()}</span>} />
            <div className="card lineage">
              <div className="row bar">
                <Tabs name="direction" label="Direction" options={["Both ways", "Upstream", "Downstream"]} />
                <span className="row end muted">
                  Jobs away <Choice name="depth" label="Jobs away" all="3" options={["1", "2", "5", "10", "20"]} />
                </span>
              </div>
              <Graph label="Lineage graph" nodes={nodes} current={id} face={face} />
            </div>
            {node?.type === "JOB" && <JobDetail key={id} job={node.data} />}
            {node?.type === "DATASET" && <DatasetDetail key={id} id={node.data.id} />}
          </>
        );
      }}
    </Loaded>
  );
}

function face({ id, type, data }: GraphNode) {
  const status = type === "JOB" ? statusOf(data.latestRun) : undefined;
  // The end of a name is what tells it from its neighbours.
  const [, start, end = data.name] = data.name.match(type === "JOB" ? /^(.+)\.(.+)$/ : /^(.*[^/])\/(.+)$/) ?? [];
  return {
    href: here({ node: id, field: undefined }),
    status,
    icon: status ? <StatusIcon of={status} /> : <Database />,
    title: end,
    hint: `${type.toLowerCase()} ${data.name}`,
    note: start ?? data.namespace,
  };
}
