import { Search } from "lucide-react";
import { here, setQuery, useSearch } from "../router";

// These controls keep their value in the address, under their name.

export function SearchBox({ name, label }: { name: string; label: string }) {
  return (
    <label className="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={useSearch()[name] ?? ""}
        onChange={(event) => setQuery({ [name]: event.target.value })}
      />
    </label>
  );
}

export function Choice({ name, label, all, options }: { name: string; label: string; all: string; options: string[] }) {
  const value = useSearch()[name] ?? "";
  if (options.length === 0 && !value) return null;
  return (
    <select aria-label={label} value={value} onChange={(event) => setQuery({ [name]: event.target.value })}>
      <option value="">{all}</option>
      {[...new Set([...options, value])].map((option) => option && <option key={option}>{option}</option>)}
    </select>
  );
}

/** The first option is the default. */
export function Tabs({ name, label, options }: { name: string; label: string; options: string[] }) {
  const values = options.map((option, i) => (i === 0 ? undefined : option.toLowerCase()));
  const current = useSearch()[name];
  return (
    <nav className="tabs" aria-label={label}>
      {values.map((value, i) => (
        <a key={value ?? ""} href={here({ [name]: value })} aria-current={value === current}>
          {options[i]}
        </a>
      ))}
    </nav>
  );
}
