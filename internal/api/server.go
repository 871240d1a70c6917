package api

import (
	"net/http"

	"dag_engine/internal/auth"
	"dag_engine/internal/client"
	"dag_engine/internal/run"
)

func (a *API) serverRoutes() []route {
	return []route{
		raw[none, client.Update](http.MethodGet, "/api/ws/dagruns", auth.Read, "Open a WebSocket: a snapshot, then deltas", a.serveSocket),
		get("/api/scheduler/status", auth.Read, "List the schedules in force", func(*http.Request) (client.SchedulerStatus, error) {
			return a.Scheduler.Status(), nil
		}),
		post("/api/scheduler/start", auth.Operate, http.StatusOK, "Start this server's scheduler", a.switcher("start scheduler", a.Scheduler.Start)),
		post("/api/scheduler/stop", auth.Operate, http.StatusOK, "Stop this server's scheduler", a.switcher("stop scheduler", a.Scheduler.Stop)),
		get("/api/workers", auth.Read, "List a cluster's workers, and what they hold", func(r *http.Request) (client.WorkerList, error) {
			return a.store.Workers(r.Context())
		}),
		get("/api/openapi.json", auth.Read, "Get this description", func(*http.Request) (any, error) { return a.describe(), nil }),
		get("/healthz", auth.Public, "Say whether the server can read its database", a.health),
		raw[none, string](http.MethodGet, "/metrics", auth.Read, "Get metrics for Prometheus", a.metrics),
	}
}

func (a *API) switcher(action string, do func()) func(*http.Request, none) (client.SchedulerStatus, error) {
	return func(r *http.Request, _ none) (client.SchedulerStatus, error) {
		do()
		return a.Scheduler.Status(), a.audit(r.Context(), client.AuditEntry{Action: action})
	}
}

// health is public, so it gives no cause. The server's log has it.
func (a *API) health(r *http.Request) (client.Health, error) {
	if _, err := a.store.Count(r.Context(), run.Waiting); err != nil {
		a.Log.Error("[api] " + err.Error())
		return client.Health{}, fail(http.StatusServiceUnavailable, "database_unavailable", "the database cannot be read")
	}
	return client.Health{Status: "ok", Version: a.Version}, nil
}
