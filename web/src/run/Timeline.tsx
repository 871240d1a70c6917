import { useMemo } from "react";
import { duration } from "../ui/format";
import { elapsed, useClock } from "../ui/Time";
import { StepRows } from "./StepList";
import { criticalPath, type RunStep } from "./steps";

export function Timeline({ steps, current }: { steps: RunStep[]; current: RunStep }) {
  const critical = useMemo(() => criticalPath(steps), [steps]);
  const { start, end, isOpen } = useMemo(() => extent(steps), [steps]);
  const now = useClock((now) => (isOpen ? Math.max(now, end) : end));
  const length = Math.max(1, now - start);
  const share = (ms: number) => `${(100 * ms) / length}%`;
  return (
    <div className="timeline">
      <div className="step">
        <small className="step-name">
          <span className="span critical" /> Critical path
        </small>
        <small className="axis">
          <span>0</span>
          <span className="wide">{duration(length / 2)}</span>
          <span>{duration(length)}</span>
        </small>
        <small />
      </div>
      <StepRows
        label="Timeline"
        steps={steps}
        current={current}
        extra={(step) => (
          <span className="track">
            {step.started_at && (
              <span
                className={`span ${critical.has(step) ? "critical" : ""}`}
                role="img"
                aria-label={critical.has(step) ? "on the critical path" : "off the critical path"}
                data-status={step.status}
                style={{ marginLeft: share(Date.parse(step.started_at) - start), width: share(elapsed(step, now)) }}
              />
            )}
          </span>
        )}
      />
    </div>
  );
}

function extent(steps: RunStep[]) {
  let [start, end, isOpen] = [Infinity, 0, false];
  for (const { started_at, finished_at } of steps) {
    if (!started_at) continue;
    start = Math.min(start, Date.parse(started_at));
    end = Math.max(end, Date.parse(finished_at ?? started_at));
    isOpen ||= !finished_at;
  }
  return { start, end, isOpen };
}
