/** Ids begin with the time, so it is their end that tells runs apart. */
export const shortID = (id: string) => id.slice(-8);

export const count = (n: number, noun: string) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function duration(ms: number) {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 1) return `${Math.max(0, Math.round(ms))} ms`;
  if (seconds < 10) return `${(ms / 1000).toFixed(1)} s`;
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

export function distance(ms: number) {
  const minutes = Math.abs(ms) / 60_000;
  if (minutes < 1) return ms > 2000 ? `in ${Math.round(ms / 1000)} s` : "just now";
  const hours = minutes / 60;
  const span =
    hours < 1 ? `${Math.floor(minutes)} min` : hours < 48 ? `${Math.round(hours)} h` : `${Math.round(hours / 24)} days`;
  return ms > 0 ? `in ${span}` : `${span} ago`;
}

const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

export const moment = (time: string) => moments.format(new Date(time));

export function size(bytes: number) {
  if (bytes < 1e3) return `${bytes} B`;
  const [unit, name] = bytes < 1e6 ? [1e3, "kB"] : bytes < 1e9 ? [1e6, "MB"] : [1e9, "GB"];
  return `${(bytes / unit).toFixed(1)} ${name}`;
}

export const dollars = (amount: number) => `$${amount.toFixed(amount < 0.1 ? 4 : 2)}`;
