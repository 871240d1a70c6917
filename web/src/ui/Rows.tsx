import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, type ReactNode, useEffect, useRef } from "react";

const rowHeight = 32;

interface Props<T> {
  label: string;
  items: T[];
  /** The index of a row to bring into view. */
  current?: number;
  className?: string;
  children: (item: T) => ReactNode;
}

/** A scrolling list that draws only the rows in view. It is one stop for Tab, and the arrow keys move within it. */
export function Rows<T>({ label, items, current = -1, className = "", children }: Props<T>) {
  const scroller = useRef<HTMLElement>(null);
  const list = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 6,
  });
  useEffect(() => {
    const { startIndex = 0, endIndex = 0 } = list.range ?? {};
    if (current >= 0) list.scrollToIndex(current, { align: current < startIndex || current > endIndex ? "center" : "auto" });
  }, [list, current]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <section ref={scroller} className={`rows ${className}`} aria-label={label} tabIndex={0} onKeyDown={moveFocus}>
      <ul style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ index, start }) => (
          <li key={index} style={{ top: start, height: rowHeight }} aria-posinset={index + 1} aria-setsize={items.length}>
            {children(items[index] as T)}
          </li>
        ))}
      </ul>
    </section>
  );
}

/** Moves among the links of a region, which have a tabIndex of -1. */
export function moveFocus(event: KeyboardEvent<HTMLElement>) {
  const by = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
  if (!by || event.altKey || event.metaKey) return;
  event.preventDefault();
  const links = [...event.currentTarget.querySelectorAll("a")];
  const focused = links.indexOf(event.target as HTMLAnchorElement);
  (focused >= 0 ? links[focused + by] : (links.find((link) => link.ariaCurrent === "true") ?? links[0]))?.focus();
}
