package cli

import (
	"context"

	"dag_engine/internal/emit"
	"dag_engine/internal/engine"
	"dag_engine/internal/notify"
	"dag_engine/internal/store"
)

// openExisting opens the database of a command that creates none.
// Its error is store.ErrNoDatabase if there is none.
func (a *app) openExisting(ctx context.Context) (*store.Store, error) {
	return a.open(ctx, a.config.Database(), false)
}

func (a *app) open(ctx context.Context, location string, create bool) (*store.Store, error) {
	st, err := store.Open(ctx, location, create)
	if err != nil {
		return nil, err
	}
	st.Observe(emit.Observer(func(err error) { a.warn(err.Error()) }))
	if a.config.Notify.IsSet() {
		st.Observe(notify.ObserveRuns)
	}
	if err := a.desk(st).SettleLost(ctx); err != nil {
		a.warn("runs whose process has died may show as running: " + err.Error())
	}
	return st, nil
}

func (a *app) desk(st *store.Store) *engine.Desk { return &engine.Desk{Store: st, Config: a.config} }

// noDatabase names the places in which openExisting looked.
func (a *app) noDatabase() string {
	places := a.config.ProjectDatabase()
	if other := a.config.Database(); other != places {
		places = "./" + places + " or " + other
	}
	return "there is no database at " + places
}
