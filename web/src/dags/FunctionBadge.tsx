import { useQuery } from "@tanstack/react-query";
import { api, body } from "../api/client";
import { here, setQuery, to, useSearch } from "../router";
import { Dialog } from "../ui/Dialog";
import { Block, Facts } from "../ui/Facts";
import { Loaded } from "../ui/Notice";

/** Names a step's function, and opens a side panel about it. */
export function FunctionBadge({ id }: { id: string }) {
  const { function: shown } = useSearch();
  return (
    <>
      <a className="badge" href={here({ function: id })}>
        ƒ {id}
      </a>
      {shown && (
        <Dialog side title={shown} onClose={() => setQuery({ function: undefined })}>
          <Description id={shown} />
        </Dialog>
      )}
    </>
  );
}

function Description({ id }: { id: string }) {
  const query = useQuery({
    queryKey: ["function", id],
    queryFn: () => body(api.GET("/api/functions/{id}", { params: { path: { id } } })),
  });
  const links = (ids: string[]) =>
    ids.length > 0 &&
    ids.map((other) => (
      <a key={other} className="line" href={here({ function: other })}>
        {other}
      </a>
    ));
  return (
    <Loaded query={query}>
      {({ description, signature, lang, domain, purity, uses_functions, uses_types, uses_functions_transitive = [] }) => (
        <>
          <p>{description}</p>
          <Facts of={{ Language: lang, Domain: domain, Purity: purity }} />
          <Block title="Signature">{signature}</Block>
          <Facts of={{ "Uses functions": links(uses_functions) || "None" }} />
          <Facts of={{ "Through them": links(uses_functions_transitive.filter((other) => !uses_functions.includes(other))) }} />
          <Facts of={{ "Uses types": uses_types.join(", ") }} />
          <a href={to.runs({ function: id })}>Runs with this function</a>
        </>
      )}
    </Loaded>
  );
}
