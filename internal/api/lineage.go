package api

import (
	"cmp"
	"errors"
	"math"
	"net/http"

	"dag_engine/internal/auth"
	"dag_engine/internal/db"
	"dag_engine/internal/emit"
	"dag_engine/internal/lineage"
	"dag_engine/internal/scheduler"
)

func (a *API) lineageRoutes() []route {
	return []route{get("/api/lineage", auth.Read, "Show what made a dataset, and what depends on it", a.trace).with(map[string]string{
		"name":      "A URI, a path, a name that any tool reported, a job's name or a node id.",
		"dir":       "Where a relative path starts. The default is the server's directory.",
		"direction": "upstream, downstream or both, which is the default.",
		"depth":     "How many jobs away to go. The default is 20.",
	})}
}

func (a *API) trace(r *http.Request) (trace lineage.Trace, err error) {
	p := parametersOf(r)
	q := lineage.Question{
		Name: p.Get("name"), Dir: cmp.Or(p.Get("dir"), a.WorkDir), Namespace: emit.Namespace(),
		Direction: lineage.Direction(p.choice("direction", "upstream", "downstream", "both")),
		Depth:     int(p.number("depth", 20, 1, math.MaxInt)),
	}
	if q.Name == "" {
		p.refuse("name", "that of a dataset or job")
	}
	if p.err != nil {
		return trace, p.err
	}
	err = a.store.Read(r.Context(), func(tx *db.Tx) (err error) {
		trace, err = lineage.NewReader(tx).Trace(q, scheduler.Subscriptions(a.Folder.Entries(), a.WorkDir))
		return err
	})
	if missing, ok := errors.AsType[*lineage.NotFound](err); ok {
		err = fail(http.StatusNotFound, "dataset_not_found", "no dataset %q; steps declare theirs with inputs and outputs", missing.Name)
	} else if _, refused := errors.AsType[*lineage.Invalid](err); refused {
		err = badRequest("%v", err)
	}
	return trace, err
}
