import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, body, cache } from "./api/client";
import { useSession } from "./api/session";
import logo from "./logo.svg";
import { Action } from "./ui/Action";
import { Notice } from "./ui/Notice";

export function SignIn({ role }: { role?: string }) {
  const [token, setToken] = useState("");
  const signIn = useMutation({
    mutationFn: () => body(api.POST("/api/session", { body: { token: token.trim() } })),
    onSuccess: (me) => cache.setQueryData(["session"], me),
  });
  return (
    <main className="sign-in">
      <form
        className="card padded stack"
        onSubmit={(event) => {
          event.preventDefault();
          signIn.mutate();
        }}
      >
        <img src={logo} alt="" width={36} height={36} />
        <h1>Sign in to dag_engine</h1>
        <label className="field">
          Token
          <input type="password" required value={token} onChange={(event) => setToken(event.target.value)} />
        </label>
        {signIn.error && <Notice tone="error">{signIn.error.message}</Notice>}
        {role && <Notice tone="warning">A {role} token can start a DAG but read nothing. Use another.</Notice>}
        <button type="submit" className="button primary">
          Sign in
        </button>
        <p className="muted">To make a token, run this where the server is:</p>
        <pre className="code">dag_engine token create NAME --role admin</pre>
      </form>
    </main>
  );
}

export function Account() {
  const me = useSession().data;
  if (me?.via !== "cookie") return null;
  return (
    <div className="row end">
      <span className="muted wide">
        {me.name.replace("token:", "")} · {me.role}
      </span>
      <Action quiet run={() => api.DELETE("/api/session").then(() => location.reload())}>
        Sign out
      </Action>
    </div>
  );
}
