import type { ReactNode } from "react";

interface Props<T> {
  rows: T[];
  keyOf: (row: T) => string;
  /** Each heading, with what its cells show. The first takes the room that is left. */
  columns: Record<string, (row: T) => ReactNode>;
  /** The columns that a narrow window goes without. */
  wide?: string[];
}

export function Table<T>({ rows, keyOf, columns, wide = [] }: Props<T>) {
  const width = (heading: string) => (wide.includes(heading) ? "wide" : undefined);
  return (
    <table className="card">
      <thead>
        <tr>
          {Object.keys(columns).map((heading) => (
            <th key={heading} className={width(heading)}>
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {Object.entries(columns).map(([heading, cell]) => (
              <td key={heading} className={width(heading)}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
