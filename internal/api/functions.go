package api

import (
	"errors"
	"net/http"

	"dag_engine/internal/auth"
	"dag_engine/internal/client"
	"dag_engine/internal/registry"
)

func functionRoutes() []route {
	return []route{get("/api/functions/{id}", auth.Read, "Get a function of the registry, with all that it uses", getFunction)}
}

// getFunction opens the registry each time, since indexing replaces its file.
func getFunction(r *http.Request) (f client.Function, err error) {
	functions, err := registry.Open()
	if err == nil {
		defer functions.Close()
		f, err = functions.Describe(r.Context(), r.PathValue("id"))
	}
	switch {
	case errors.Is(err, registry.ErrNotFound):
		return f, fail(http.StatusNotFound, "function_not_found", "%v", err)
	case err != nil:
		return f, fail(http.StatusServiceUnavailable, "registry_unavailable", "%v", err)
	}
	return f, nil
}
