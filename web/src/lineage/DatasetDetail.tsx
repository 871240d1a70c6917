import { Columns3 } from "lucide-react";
import type { LineageDataset, LineageID } from "../api/schema";
import { Graph } from "../graph/Graph";
import { here, to, useSearch } from "../router";
import { Facts } from "../ui/Facts";
import { moment, shortID } from "../ui/format";
import { Loaded } from "../ui/Notice";
import { Status } from "../ui/Status";
import { Table } from "../ui/Table";
import { When } from "../ui/Time";
import { RunLink, statusOf } from "./JobDetail";
import { fieldNode, useColumnGraph, useDataset, useVersions } from "./queries";

export function DatasetDetail({ id }: { id: LineageID }) {
  const { field } = useSearch();
  return (
    <Loaded query={useDataset(id)}>
      {(dataset) => (
        <>
          <Facts
            of={{
              Namespace: dataset.namespace,
              "Last written": dataset.lastModifiedAt ? moment(dataset.lastModifiedAt) : "Not by any job on record",
              Tags: dataset.tags.join(", "),
              Description: dataset.description,
            }}
          />
          {field && <ColumnGraph node={fieldNode(id.namespace, id.name, field)} field={field} />}
          {dataset.fields.length > 0 && <Schema dataset={dataset} />}
          <Versions id={id} current={dataset.currentVersion} />
        </>
      )}
    </Loaded>
  );
}

function Schema({ dataset }: { dataset: LineageDataset }) {
  const sources = new Map(dataset.columnLineage?.map((column) => [column.name, column.inputFields]));
  return (
    <>
      <h2>Schema</h2>
      <Table
        rows={dataset.fields}
        keyOf={(field) => field.name}
        columns={{
          Column: ({ name, description }) => (
            <>
              <a href={here({ field: name })}>{name}</a> <span className="muted">{description}</span>
            </>
          ),
          Type: (field) => field.type,
          "Made from": ({ name }) => [...new Set(sources.get(name)?.map((input) => input.field))].join(", "),
        }}
        wide={["Made from"]}
      />
    </>
  );
}

const bringIntoView = (element: HTMLElement | null) => void element?.scrollIntoView({ block: "nearest" });

function ColumnGraph({ node, field }: { node: string; field: string }) {
  return (
    <Loaded query={useColumnGraph(node)}>
      {(nodes) => (
        <div className="card" key={node} ref={bringIntoView}>
          <h2 className="bar">Lineage of the column {field}</h2>
          {nodes.length < 2 ? (
            <p className="padded muted">No job has reported where this column comes from or goes.</p>
          ) : (
            <Graph
              label="Column lineage"
              nodes={nodes}
              current={node}
              nodeWidth={240}
              face={({ data: { namespace, dataset, field } }) => ({
                href: to.lineage({ node: `dataset:${namespace}:${dataset}`, field }),
                icon: <Columns3 />,
                title: field,
                hint: `${dataset}: ${field}`,
                note: dataset.split("/").at(-1),
              })}
            />
          )}
        </div>
      )}
    </Loaded>
  );
}

function Versions({ id, current }: { id: LineageID; current: string }) {
  return (
    <>
      <h2>Latest versions</h2>
      <Loaded query={useVersions(id)}>
        {({ versions }) => (
          <Table
            rows={versions}
            keyOf={({ version }) => version}
            columns={{
              "Written by": ({ createdByRun: run }) => {
                const job = run?.jobVersion?.name ?? "";
                return run ? (
                  <>
                    <RunLink run={run} job={job} /> <span className="muted">{job}</span>
                  </>
                ) : (
                  "No job"
                );
              },
              Status: ({ createdByRun: run }) => run && <Status of={statusOf(run)} />,
              Version: ({ version }) => shortID(version) + (version === current ? " (current)" : ""),
              When: (version) => <When time={version.createdAt} />,
            }}
            wide={["Version"]}
          />
        )}
      </Loaded>
    </>
  );
}
