package api

import (
	"math"
	"net/http"

	"dag_engine/internal/auth"
	"dag_engine/internal/client"
	"dag_engine/internal/store"
)

func (a *API) accessRoutes() []route {
	return []route{
		get("/api/session", auth.Identify, "Say who the caller is taken for", func(r *http.Request) (client.Identity, error) {
			return identity(auth.CallerOf(r.Context())), nil
		}),
		raw[client.SignIn, client.Identity](http.MethodPost, "/api/session", auth.Public, "Trade a token for a cookie", a.signIn),
		raw[none, none](http.MethodDelete, "/api/session", auth.Identify, "Sign out", a.signOut),
		get("/api/audit", auth.Administer, "List who changed what, newest first", a.listAudit).with(map[string]string{
			"run":    "Only changes to the run with this whole id.",
			"limit":  "The size of the page: 50, or up to 1000.",
			"cursor": "The next_cursor of the page before.",
		}),
	}
}

func identity(c auth.Caller) client.Identity {
	return client.Identity{Name: c.Name, Role: string(c.Role), DAG: c.DAG, Via: c.Via}
}

func (a *API) signIn(w http.ResponseWriter, r *http.Request) error {
	body, err := readJSON[client.SignIn](w, r, maxBody)
	if err != nil {
		return err
	}
	caller, err := a.Gate.SignIn(w, r, body.Token)
	if err != nil {
		return err
	}
	return send(w, http.StatusOK, identity(caller))
}

func (a *API) signOut(w http.ResponseWriter, r *http.Request) error {
	if err := a.Gate.SignOut(w, r); err != nil {
		return err
	}
	return send(w, http.StatusOK, none{})
}

func (a *API) listAudit(r *http.Request) (client.AuditList, error) {
	p := parametersOf(r)
	cursor, limit := p.number("cursor", 0, 0, math.MaxInt64), p.number("limit", store.DefaultLimit, 1, store.MaxLimit)
	if p.err != nil {
		return client.AuditList{}, p.err
	}
	return auth.Audit(r.Context(), a.store.DB, p.Get("run"), cursor, int(limit))
}
