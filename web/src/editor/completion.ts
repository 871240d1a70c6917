import type { CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import type { Text } from "@codemirror/state";
import { api, body, cache } from "../api/client";

/** As much of JSON Schema as that of a DAG file uses to name keys and values. */
interface Schema {
  $ref?: string;
  definitions?: Record<string, Schema>;
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  enum?: unknown[];
  description?: string;
}

/** Every form that a value may take, those of a list's items included. */
function forms(schema: Schema | undefined, root: Schema): Schema[] {
  if (!schema) return [];
  const inner = [root.definitions?.[schema.$ref?.split("/").at(-1) ?? ""], schema.items, ...(schema.anyOf ?? [])];
  return [schema, ...inner.flatMap((form) => forms(form, root))];
}

/** The keys above a line, by indentation: text that is being typed seldom parses. */
function enclosingKeys(doc: Text, line: number, indent: number) {
  const keys: string[] = [];
  for (let above = line - 1; above >= 1 && indent > 0; above--) {
    const [, lead, key] = doc.line(above).text.match(/^([ -]*)([\w-]+):/) ?? [];
    if (lead === undefined || key === undefined || lead.length >= indent) continue;
    keys.unshift(key);
    indent = lead.length;
  }
  return keys;
}

/** Offers the keys that may stand at the cursor, or the values of a key that has few. */
export async function completeFromSchema({ state, pos, explicit }: CompletionContext): Promise<CompletionResult | null> {
  const line = state.doc.lineAt(pos);
  const [, lead, key, word = ""] = line.text.slice(0, pos - line.from).match(/^([ -]*)(?:(\w+): +)?(\w*)$/) ?? [];
  if (lead === undefined || !(word || key || explicit)) return null;
  const root = (await cache.ensureQueryData({
    queryKey: ["schema"],
    queryFn: () => body(api.GET("/api/schema.json")),
  })) as Schema;
  const path = [...enclosingKeys(state.doc, line.number, lead.length), ...(key ? [key] : [])];
  const here = path.reduce((outer, name) => outer.flatMap((form) => forms(form.properties?.[name], root)), [root]);
  const options = here.flatMap((form) =>
    key
      ? (form.enum ?? []).filter((value) => value !== null).map((value) => ({ label: `${value}` }))
      : Object.entries(form.properties ?? {}).map(([label, { description }]) => ({
          label,
          apply: `${label}: `,
          info: description,
        })),
  );
  return { from: pos - word.length, options, validFor: /^\w*$/ };
}
