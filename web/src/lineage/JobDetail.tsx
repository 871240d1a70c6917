import type { LineageRun } from "../api/schema";
import { to } from "../router";
import { Facts } from "../ui/Facts";
import { duration, shortID } from "../ui/format";
import { Loaded } from "../ui/Notice";
import { Status } from "../ui/Status";
import { Table } from "../ui/Table";
import { When } from "../ui/Time";
import { type JobSummary, useJobRuns } from "./queries";

const statuses: Record<string, string> = { RUNNING: "running", COMPLETED: "success", FAILED: "failed", ABORTED: "cancelled" };

export const statusOf = (run: LineageRun | null) => statuses[run?.state ?? ""] ?? "pending";

/** Links to the engine's run behind a run of a job, if there is one. The job of a step is named PARENT.STEP. */
export function RunLink({ run, job }: { run: LineageRun; job: string }) {
  if (!run.dagRunId) return <span title={run.id}>run {shortID(run.id)}</span>;
  const step = run.args.name && job.slice(run.args.name.length + 1);
  return <a href={to.run(run.dagRunId, step)}>run {shortID(run.dagRunId)}</a>;
}

export function JobDetail({ job }: { job: JobSummary }) {
  const parent = job.parentJobName;
  return (
    <>
      <Facts
        of={{
          Namespace: job.namespace,
          "Part of": parent && <a href={to.lineage({ q: parent })}>{parent}</a>,
          Source: job.location,
          Description: job.description,
        }}
      />
      <h2>Latest runs</h2>
      <Loaded query={useJobRuns(job.id)}>
        {({ runs }) => (
          <Table
            rows={runs}
            keyOf={(run) => run.id}
            columns={{
              Run: (run) => <RunLink run={run} job={job.name} />,
              Status: (run) => <Status of={statusOf(run)} />,
              Started: (run) => <When time={run.startedAt ?? run.createdAt} />,
              Took: (run) => run.durationMs !== null && duration(run.durationMs),
            }}
            wide={["Took"]}
          />
        )}
      </Loaded>
    </>
  );
}
