import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { type Role, useDenial } from "../api/session";
import { toast } from "./Toast";

interface Props {
  run: () => unknown;
  needs?: Role;
  /** Why the button cannot be used now. */
  blocked?: string | false;
  /** The name of a button that shows only an icon, or too little. */
  label?: string;
  primary?: boolean;
  quiet?: boolean;
  children: ReactNode;
}

/** A button that reports its failure. One that cannot be used stays focusable, and says why. */
export function Action({ run, needs, blocked, label, primary, quiet, children }: Props) {
  const obstacle = useDenial(needs) ?? blocked;
  const action = useMutation({
    mutationFn: async () => run(),
    onMutate: () => toast(""),
    onError: (error) => toast(error.message),
  });
  return (
    <button
      type="button"
      className={`button ${primary ? "primary" : quiet ? "quiet" : ""}`}
      aria-label={label}
      aria-disabled={!!obstacle || action.isPending}
      title={obstacle || label}
      onClick={() => (obstacle ? toast(obstacle) : action.isPending || action.mutate())}
    >
      {children}
    </button>
  );
}
