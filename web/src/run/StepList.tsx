import { ChevronDown, ChevronRight } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { here, useSearch } from "../router";
import { SearchBox } from "../ui/Filters";
import { Rows } from "../ui/Rows";
import { StatusIcon } from "../ui/Status";
import { Elapsed } from "../ui/Time";
import { keyOf, type RunStep } from "./steps";

export const stepLink = (step: RunStep) => here({ step: keyOf(step), attempt: undefined, stream: undefined });

export function StepNote({ step }: { step: RunStep }) {
  if (step.reason === "cached") return "cached";
  return step.started_at ? <Elapsed of={step} /> : step.status;
}

interface Props {
  steps: RunStep[];
  current: RunStep;
}

export function StepList({ steps, current }: Props) {
  const { filter } = useSearch();
  return (
    <div className="step-list">
      {(steps.length > 12 || filter) && <SearchBox name="filter" label="Name or status" />}
      <StepRows label="Steps" steps={steps} current={current} />
    </div>
  );
}

/** The steps that match the filter. Without one, instances show under their step while it or one of them is current. */
export function StepRows({ label, steps, current, extra }: Props & { label: string; extra?: (step: RunStep) => ReactNode }) {
  const filter = useSearch().filter?.toLowerCase();
  const open = current.parent ?? current.name;
  const shown = useMemo(
    () =>
      steps.filter((step) =>
        filter
          ? `${keyOf(step)} ${step.item ?? ""} ${step.status}`.toLowerCase().includes(filter)
          : !step.parent || step.parent === open,
      ),
    [steps, filter, open],
  );
  return (
    <Rows label={label} items={shown} current={shown.indexOf(current)}>
      {(step) => (
        <a href={stepLink(step)} className="step" tabIndex={-1} aria-current={step === current}>
          <span className={`step-name ${step.parent ? "instance" : ""}`}>
            <StatusIcon of={step.status} />
            <span className="clip">
              {keyOf(step)} <span className="muted">{step.item}</span>
            </span>
            {!!step.instances && (step.name === open ? <ChevronDown /> : <ChevronRight />)}
          </span>
          {extra?.(step)}
          <small>
            <StepNote step={step} />
          </small>
        </a>
      )}
    </Rows>
  );
}
