package cli

import (
	"context"
	"errors"
	"time"

	"dag_engine/internal/client"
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

// runAction is the body of a command whose first argument is a run. It gets the
// run's whole id, and the arguments that follow.
type runAction func(ctx context.Context, st *store.Store, id string, rest []string) error

func (a *app) withRun(do runAction) action {
	return func(ctx context.Context, args []string) error {
		st, err := a.openExisting(ctx)
		if errors.Is(err, store.ErrNoDatabase) {
			return misusef("no run %q: %s", args[0], a.noDatabase())
		} else if err != nil {
			return err
		}
		defer st.Close()
		id, err := st.ResolveRun(ctx, args[0])
		if err != nil {
			return misuse(err)
		}
		return do(ctx, st, id, args[1:])
	}
}

// noDatabase names the places in which openExisting looked.
func (a *app) noDatabase() string {
	places := a.config.ProjectDatabase()
	if other := a.config.Database(); other != places {
		places = "./" + places + " or " + other
	}
	return "there is no database at " + places
}

// settleInterval is how often a follower checks that the run's owner still lives.
const settleInterval = 500 * time.Millisecond

// bystander reads a run that another process owns. If that process dies, the
// run is closed, so following it always comes to an end.
type bystander struct {
	*store.Store
	settled time.Time
}

func newBystander(st *store.Store) *bystander { return &bystander{st, time.Now()} }

// Changes implements follow.Source.
func (b *bystander) Changes(ctx context.Context, id string, since int64) (*client.Run, int64, error) {
	if time.Since(b.settled) >= settleInterval {
		_ = (&engine.Desk{Store: b.Store}).SettleLost(ctx) // It is tried again, and open has warned of a lasting cause.
		b.settled = time.Now()
	}
	return b.Store.Changes(ctx, id, since)
}
