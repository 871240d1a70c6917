import { useQuery } from "@tanstack/react-query";
import { Save } from "lucide-react";
import { useEffect, useState } from "react";
import { api, body, cache } from "../api/client";
import type { DAGDetail } from "../api/schema";
import { useDenial } from "../api/session";
import { DefinitionGraph } from "../dags/StepDefinition";
import { Action } from "../ui/Action";
import { Notice } from "../ui/Notice";
import { Problems } from "../ui/Problems";
import { toast } from "../ui/Toast";
import { useSettled } from "../ui/useSettled";
import { Editor } from "./Editor";

/** An edit, and the revision of the file that it began from. */
type Draft = { source: string; revision: string };

/** A draft outlives a visit to another page, and a reload. */
function useDraft(file: string) {
  const key = `draft ${file}`;
  const [draft, setDraft] = useState<Draft | null>(() => JSON.parse(sessionStorage.getItem(key) ?? "null"));
  useEffect(() => {
    if (!draft) return sessionStorage.removeItem(key);
    try {
      sessionStorage.setItem(key, JSON.stringify(draft));
    } catch {
      toast("This edit is too large for the browser to keep. Save it before you leave the page.");
    }
  }, [key, draft]);
  return [draft, setDraft] as const;
}

export default function Source({ dag }: { dag: DAGDetail }) {
  const params = { path: { name: dag.name } };
  const denial = useDenial("admin");
  const [draft, setDraft] = useDraft(dag.file);
  const settled = useSettled(draft?.source);
  const { data: checked } = useQuery({
    queryKey: ["verdict", dag.name, settled],
    queryFn: () => body(api.POST("/api/dags/{name}/validate", { params, body: { source: settled ?? "" } })),
    enabled: settled !== undefined,
    placeholderData: (before) => before,
    gcTime: 0,
  });
  const verdict = (draft && checked) || dag.validation;
  const steps = ((draft && checked) || dag).steps;

  async function save(revision = draft?.revision) {
    if (!draft) return;
    const headers = { "If-Match": `"${revision}"` };
    const saved = await body(api.PUT("/api/dags/{name}", { params, headers, body: { source: draft.source } }));
    cache.setQueryData(["dag", dag.name], saved);
    setDraft((now) => (now && now.source !== draft.source ? { ...now, revision: saved.revision } : null));
  }
  return (
    <>
      {draft && draft.revision !== dag.revision && draft.source !== dag.source && (
        <Notice tone="warning">
          <div className="row">
            The file has changed since you began this edit.
            <Action needs="admin" run={() => save(dag.revision)}>
              Overwrite it
            </Action>
          </div>
        </Notice>
      )}
      <div className="card">
        <div className="row bar">
          <span className="muted" role="status">
            {denial ? `Read only. ${denial}` : draft ? "Unsaved changes" : "Saved"}
          </span>
          <div className="row end">
            {draft && <Action run={() => setDraft(null)}>Discard</Action>}
            <Action primary needs="admin" blocked={!draft && "Nothing has changed."} run={save}>
              <Save /> Save
            </Action>
          </div>
        </div>
        <Editor
          text={draft?.source ?? dag.source}
          validation={verdict}
          isReadOnly={!!denial}
          onChange={(source) => setDraft(source === dag.source ? null : { source, revision: (draft ?? dag).revision })}
          onSave={() => save().catch((error: Error) => toast(error.message))}
        />
      </div>
      <Problems of={verdict} />
      {steps.length > 0 && <DefinitionGraph steps={steps} />}
    </>
  );
}
