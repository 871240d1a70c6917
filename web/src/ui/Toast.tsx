import { X } from "lucide-react";
import { useEffect, useState } from "react";

/** Tells the user something about what they just did. */
export const toast = (message: string) => dispatchEvent(new CustomEvent("toast", { detail: message }));

export function Toast() {
  const [message, setMessage] = useState("");
  useEffect(() => {
    const show = (event: Event) => setMessage(event instanceof CustomEvent ? event.detail : "");
    for (const name of ["toast", "popstate"]) addEventListener(name, show);
    return () => {
      for (const name of ["toast", "popstate"]) removeEventListener(name, show);
    };
  }, []);
  return (
    <div role="status">
      {message && (
        <div className="toast">
          {message}
          <button type="button" aria-label="Dismiss" onClick={() => setMessage("")}>
            <X />
          </button>
        </div>
      )}
    </div>
  );
}
