import { useMutation } from "@tanstack/react-query";
import { Download, Search } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { here, useSearch } from "../router";
import { keyOf, type RunStep } from "../run/steps";
import { size as formatSize } from "../ui/format";
import { Loaded } from "../ui/Notice";
import { findInLog, type LogID, logAddress, useLogSize } from "./bytes";
import { type LogHandle, LogView } from "./LogView";

/** Both streams of an attempt. It opens on the one that is likelier to matter. */
export function Logs({ run, step, attempt }: { run: string; step: RunStep; attempt: number }) {
  const isGrowing = step.status === "running" && attempt === step.attempts;
  const id = { run, step: step.number, attempt };
  const sizes = {
    stdout: useLogSize({ ...id, stream: "stdout" }, isGrowing),
    stderr: useLogSize({ ...id, stream: "stderr" }, isGrowing),
  };
  const hasFailed = step.status === "failed" || step.status === "retrying" || attempt < step.attempts;
  const chosen = useSearch().stream ?? (sizes.stderr.data && (hasFailed || !sizes.stdout.data) ? "stderr" : "stdout");
  const log: LogID = { ...id, stream: chosen === "stderr" ? chosen : "stdout" };
  const view = useRef<LogHandle>(null);
  const finder = useFinder(log, (offset) => view.current?.show(offset));
  return (
    <div className="logs">
      <div className="row">
        <nav className="tabs" aria-label="Streams">
          {Object.entries(sizes).map(([stream, { data }]) => (
            <a key={stream} href={here({ step: keyOf(step), stream })} aria-current={stream === log.stream}>
              {stream} <small>{data ? formatSize(data) : ""}</small>
            </a>
          ))}
        </nav>
        <span className="muted end" role="status">
          {finder.state}
        </span>
        <label className="search">
          <Search />
          <input
            type="search"
            aria-label="Find in the log"
            placeholder="Find, then Enter"
            value={finder.text}
            onChange={(event) => finder.setText(event.target.value)}
            onKeyDown={(event) => event.key === "Enter" && finder.next()}
          />
        </label>
        <a
          className="button quiet"
          href={logAddress(log)}
          download={`${step.name}.${log.stream}.log`}
          aria-label="Download the log"
        >
          <Download />
        </a>
      </div>
      <Loaded query={sizes[log.stream]}>
        {(size) =>
          size === 0 ? (
            <p className="terminal silent">{isGrowing ? "Waiting for output…" : `Nothing was written to ${log.stream}.`}</p>
          ) : (
            <LogView key={log.stream} ref={view} log={log} size={size} mark={finder.text} found={finder.found} />
          )
        }
      </Loaded>
    </div>
  );
}

/** Searches the whole log, from one match to the next. */
function useFinder(log: LogID, show: (offset: number) => void) {
  const [text, setText] = useState("");
  const stop = useRef(new AbortController());
  const { mutate, reset, data, isPending, error } = useMutation({
    mutationFn: (from: number) => findInLog(log, text, from, stop.current.signal),
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: another text or stream is another search
  useEffect(() => {
    stop.current = new AbortController();
    reset();
    return () => stop.current.abort();
  }, [text, log.stream]);
  return {
    text,
    setText,
    found: data,
    state: isPending ? "Searching…" : data === null ? "No match" : error?.message,
    next: () => text && !isPending && mutate((data ?? -1) + 1, { onSuccess: (offset) => offset !== null && show(offset) }),
  };
}
