package cli

import (
	"context"
	"errors"

	"dag_engine/internal/cli/view"
	"dag_engine/internal/engine"
	"dag_engine/internal/store"
)

// plan is the JSON document of a dry run.
type plan struct {
	DAG    string            `json:"dag"`
	Params map[string]string `json:"params"`
	Stages [][]string        `json:"stages"`
	// Cache says what would become of each step that has cache.
	Cache []engine.Forecast `json:"cache,omitempty"`
}

func (a *app) dryRun(ctx context.Context, request engine.Request, p plan) (err error) {
	if request.DAG.Caches() && a.server == nil { // a server's files are not ours to read
		if p.Cache, err = a.foresee(ctx, request); err != nil {
			return err
		}
	}
	return a.report(p, func(st view.Style) string { return st.Plan(request.DAG, p.Params, p.Stages) + st.Forecasts(p.Cache) })
}

// foresee opens the store bare, since a dry run must not even settle lost runs.
func (a *app) foresee(ctx context.Context, request engine.Request) ([]engine.Forecast, error) {
	st, err := store.Open(ctx, a.config.ProjectDatabase(), false)
	if err == nil {
		defer st.Close()
	} else if !errors.Is(err, store.ErrNoDatabase) {
		return nil, err
	}
	return engine.Foresee(ctx, st, request)
}
