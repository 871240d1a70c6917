import { type ReactNode, useEffect } from "react";

interface Props {
  /** Also names the browser's tab. */
  title: string;
  /** What to show in its place. */
  shown?: ReactNode;
  beside?: ReactNode;
  /** The page's actions. */
  children?: ReactNode;
}

export function Heading({ title, shown, beside, children }: Props) {
  useEffect(() => {
    document.title = `${title} · dag_engine`;
  }, [title]);
  return (
    <div className="row heading">
      <h1>{shown ?? title}</h1>
      {beside}
      <div className="row end">{children}</div>
    </div>
  );
}
