import { Plus } from "lucide-react";
import { useState } from "react";
import { api } from "../api/client";
import { navigate, to } from "../router";
import { Action } from "../ui/Action";
import { FormDialog } from "../ui/Dialog";

export const starter = (name: string) => `name: ${/^[a-z][\w-]*$/i.test(name) ? name : JSON.stringify(name)}
steps:
  - name: greet
    command: echo hello
  - name: finish
    depends: greet
    command: echo done
`;

async function create({ name = "" }: Record<string, string>) {
  await api.PUT("/api/dags/{name}", {
    params: { path: { name } },
    headers: { "If-None-Match": "*" },
    body: { source: starter(name) },
  });
  navigate(to.dag(name, { view: "source" }));
}

export function NewDAG() {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <Action needs="admin" run={() => setAsking(true)}>
        <Plus /> New DAG
      </Action>
      {isAsking && (
        <FormDialog title="New DAG" verb="Create" submit={create} onClose={() => setAsking(false)}>
          <label className="field">
            Name
            <input name="name" required autoComplete="off" />
          </label>
        </FormDialog>
      )}
    </>
  );
}
