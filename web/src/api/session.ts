import { useQuery } from "@tanstack/react-query";
import { api, body, isRefusal } from "./client";

/** Who the server takes us for, or null if it wants a token. */
export const useSession = () =>
  useQuery({
    queryKey: ["session"],
    staleTime: Infinity,
    queryFn: () =>
      body(api.GET("/api/session")).catch((error: unknown) => {
        if (isRefusal(error, 401)) return null;
        throw error;
      }),
  });

export type Role = "operator" | "admin";

/** Why the user may not do what takes a role, or undefined if they may. The server has the last word. */
export function useDenial(needs?: Role) {
  const role = useSession().data?.role;
  if (!needs || role === needs || role === "admin") return undefined;
  return `This needs the ${needs} role, and you are signed in as ${role}.`;
}
