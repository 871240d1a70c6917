import { useDAGs } from "./api/live";
import { useRuns } from "./api/runs";
import type { Run } from "./api/schema";
import { setQuery, to, useSearch } from "./router";
import { Action } from "./ui/Action";
import { Choice } from "./ui/Filters";
import { shortID } from "./ui/format";
import { Heading } from "./ui/Heading";
import { Empty, Loaded } from "./ui/Notice";
import { Status } from "./ui/Status";
import { Elapsed, When } from "./ui/Time";

const statuses = ["queued", "running", "waiting", "success", "failed", "cancelled", "skipped"];

export function RunsPage() {
  const { dag, status, function: uses } = useSearch();
  const names = (useDAGs().data ?? []).map((dag) => dag.name).sort();
  return (
    <>
      <Heading title="Runs" />
      <div className="row">
        <Choice name="dag" label="DAG" all="All DAGs" options={names} />
        <Choice name="status" label="Status" all="Any status" options={statuses} />
        {uses && <Action run={() => setQuery({ function: undefined })}>Uses {uses} ✕</Action>}
      </div>
      <RunTable filter={{ dag, status, function: uses }} />
    </>
  );
}

export function RunTable({ filter }: { filter: Parameters<typeof useRuns>[0] }) {
  const query = useRuns(filter);
  return (
    <Loaded query={query}>
      {(runs) =>
        runs.length === 0 ? (
          <Empty title={filter.status || filter.function ? "No runs match" : "No runs yet"} />
        ) : (
          <>
            <table className="card">
              <thead>
                <tr>
                  <th>Run</th>
                  <th>Status</th>
                  <th className="wide">Trigger</th>
                  <th>Started</th>
                  <th className="wide number">Took</th>
                </tr>
              </thead>
              <tbody>
                {runs.map((run) => (
                  <RunRow key={run.id} run={run} />
                ))}
              </tbody>
            </table>
            {query.hasNextPage && <Action run={() => query.fetchNextPage()}>Show older runs</Action>}
          </>
        )
      }
    </Loaded>
  );
}

function RunRow({ run }: { run: Run }) {
  return (
    <tr>
      <td className="fill">
        <div className="clip">
          <a href={to.run(run.id)} className="name">
            {run.dag} <code className="muted wide">{shortID(run.id)}</code>
          </a>{" "}
          <span className="muted wide">{run.message}</span>
        </div>
      </td>
      <td>
        <Status of={run.status} />
      </td>
      <td className="wide muted">{run.trigger}</td>
      <td className="muted">
        <When time={run.started_at ?? run.created_at} />
      </td>
      <td className="wide muted number">
        <Elapsed of={run} />
      </td>
    </tr>
  );
}
