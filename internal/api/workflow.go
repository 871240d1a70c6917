package api

import (
	"bytes"
	"errors"
	"net/http"

	"dag_engine/internal/auth"
	"dag_engine/internal/client"
	"dag_engine/internal/engine"
	"dag_engine/internal/library"
	"dag_engine/internal/run"
)

func (a *API) libraryRoutes() []route {
	return []route{
		get("/api/library", auth.Read, "List the stored agent graphs", func(*http.Request) (client.StoredGraphList, error) {
			return library.At(a.WorkDir).List(a.Desk.Config)
		}),
		get("/api/library/{name}", auth.Read, "Get a stored agent graph, with its source", func(r *http.Request) (client.StoredGraph, error) {
			graph, err := library.At(a.WorkDir).Describe(r.PathValue("name"), a.Desk.Config)
			if refusal, ok := errors.AsType[*engine.Refusal](err); ok {
				err = fail(http.StatusNotFound, "graph_not_found", "%s", refusal.Message)
			}
			return graph, err
		}),
		raw[client.WorkflowRequest, client.WorkflowAnswer](http.MethodPost, "/api/workflow", auth.Read,
			"Carry out a workflow action; a change needs operator, and a definition, prompt or message needs admin", a.serveWorkflow),
	}
}

func (a *API) serveWorkflow(w http.ResponseWriter, r *http.Request) error {
	answer, err := a.workflow(w, r)
	if err == nil {
		return send(w, http.StatusOK, answer)
	}
	// A problem document, which is also the refusal that the other interfaces give.
	failure := failureOf(err)
	failure.Refusal = &client.WorkflowError{Code: failure.Code, Message: failure.Detail}
	return failure
}

func (a *API) workflow(w http.ResponseWriter, r *http.Request) (*client.WorkflowAnswer, error) {
	body, err := readBody(w, r, library.MaxRequest)
	if err != nil {
		return nil, err
	}
	request, err := library.ReadRequest(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	needs := permissionFor(request)
	if _, err := a.Gate.Admit(r, needs); err != nil {
		return nil, err
	}
	actions := library.Workflow{Library: library.At(a.WorkDir), Host: library.Served(a.Desk), Config: a.Desk.Config, Trigger: run.API}
	answer, err := actions.Do(r.Context(), request)
	if err != nil || needs == auth.Read || answer.Reused != nil && *answer.Reused {
		return answer, err
	}
	summary, err := a.store.Summary(r.Context(), answer.RunID)
	if err != nil {
		return nil, err
	}
	return answer, a.audit(r.Context(), client.AuditEntry{Action: request.Action, DAG: summary.DAG, RunID: summary.ID, Detail: request.NodeID})
}

func permissionFor(request client.WorkflowRequest) auth.Permission {
	switch {
	case library.CarriesInstructions(request):
		return auth.Administer
	case library.NeedsOwner(request) || request.Action == "cancel":
		return auth.Operate
	default:
		return auth.Read
	}
}
