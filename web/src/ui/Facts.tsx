import type { ReactNode } from "react";

/** Labelled values. Those that are empty are left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }) {
  const facts = Object.entries(of).filter(([, value]) => value);
  if (facts.length === 0) return null;
  return (
    <dl className="facts">
      {facts.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Text of any length, as it was written. */
export function Block({ title, children }: { title: string; children: ReactNode }) {
  if (!children) return null;
  return (
    <div className="block">
      <h3>{title}</h3>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls */}
      <pre className="code" tabIndex={0}>
        {children}
      </pre>
    </div>
  );
}
