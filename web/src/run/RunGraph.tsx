import { useMemo } from "react";
import { hasEnded } from "../api/runs";
import { Graph } from "../graph/Graph";
import { StatusIcon } from "../ui/Status";
import { StepNote, stepLink } from "./StepList";
import type { RunStep } from "./steps";

export function RunGraph({ steps, current }: { steps: RunStep[]; current: RunStep }) {
  const nodes = useMemo(() => {
    const ended = Map.groupBy(
      steps.filter((step) => step.parent && hasEnded(step.status)),
      (step) => step.parent,
    );
    return steps
      .filter((step) => !step.parent && !step.handler)
      .map((step) => ({ id: step.name, from: step.depends, step, done: ended.get(step.name)?.length ?? 0 }));
  }, [steps]);
  return (
    <Graph
      label="Graph of the steps"
      nodes={nodes}
      current={current.handler ? undefined : (current.parent ?? current.name)}
      face={({ step, done }) => ({
        href: stepLink(step),
        icon: <StatusIcon of={step.status} />,
        title: step.name,
        status: step.status,
        note: (
          <>
            {step.function_id && <span className="badge">ƒ</span>}
            {step.instances ? `${done} of ${step.instances}` : <StepNote step={step} />}
          </>
        ),
      })}
    />
  );
}
