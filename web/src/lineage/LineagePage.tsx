import { Cog, Database } from "lucide-react";
import { useEffect } from "react";
import type { LineageMatch } from "../api/schema";
import { navigate, to, useSearch } from "../router";
import { Choice, SearchBox } from "../ui/Filters";
import { Heading } from "../ui/Heading";
import { Empty, Loaded } from "../ui/Notice";
import { Table } from "../ui/Table";
import { When } from "../ui/Time";
import { useSettled } from "../ui/useSettled";
import { NodeView } from "./NodeView";
import { mostListed, useMatches, useNamespaces } from "./queries";

export function LineagePage() {
  const { node, dataset } = useSearch();
  if (node) return <NodeView id={node} />;
  return dataset ? <Locate name={dataset} /> : <Finder />;
}

/** Goes on to the dataset of a name, since a step does not know its namespace; or else to a search. */
function Locate({ name }: { name: string }) {
  // A path stands for a file's URI, and variables for anything.
  const query = useMatches(name.replace(/^\.\/|\$.*/g, ""));
  const { data } = query;
  useEffect(() => {
    if (!data) return;
    const datasets = data.matches.filter((match) => match.type === "DATASET");
    const found = datasets.find((match) => match.name === name) ?? (datasets.length === 1 ? datasets[0] : undefined);
    navigate(to.lineage(found ? { node: found.nodeId } : { q: data.q }), { replace: true });
  }, [data, name]);
  return <Loaded query={query}>{() => null}</Loaded>;
}

function Finder() {
  const { q = "", namespace } = useSearch();
  const query = useMatches(useSettled(q), namespace);
  return (
    <>
      <Heading title="Lineage" />
      <div className="row">
        <SearchBox name="q" label="Search by name" />
        <Choice name="namespace" label="Namespace" all="All namespaces" options={useNamespaces().data ?? []} />
      </div>
      <Loaded query={query}>
        {({ q, matches }) =>
          matches.length > 0 ? <Matches matches={matches} /> : q || namespace ? <Empty title="Nothing matches" /> : <NoLineage />
        }
      </Loaded>
    </>
  );
}

function Matches({ matches }: { matches: LineageMatch[] }) {
  return (
    <>
      <Table
        rows={matches}
        keyOf={(match) => match.nodeId}
        columns={{
          Name: ({ nodeId, name, type }) => (
            <a className="name" href={to.lineage({ node: nodeId })}>
              {type === "JOB" ? <Cog /> : <Database />} {name}
            </a>
          ),
          Kind: (match) => match.type.toLowerCase(),
          Namespace: (match) => match.namespace,
          Updated: (match) => <When time={match.updatedAt} />,
        }}
        wide={["Kind", "Namespace"]}
      />
      {matches.length === mostListed && <p className="muted">These are the latest {mostListed}. Search to find others.</p>}
    </>
  );
}

function NoLineage() {
  return (
    <Empty title="No lineage yet">
      <p>Name what a step reads and writes, and run it. Or point a tool's OPENLINEAGE_URL at this server.</p>
      <pre className="code">
        {"- name: clean\n  command: sort -u raw.csv > clean.csv\n  inputs: [raw.csv]\n  outputs: [clean.csv]"}
      </pre>
    </Empty>
  );
}
