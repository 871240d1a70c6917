package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"dag_engine/internal/catalog"
	"dag_engine/internal/cli/follow"
	"dag_engine/internal/client"
	"dag_engine/internal/engine"
	"dag_engine/internal/scheduler"
	"dag_engine/internal/store"
)

// site is where a command finds runs: in a database, or on a server.
// store.Store and engine.Desk say what each method means.
type site interface {
	follow.Source
	Location() string
	Close() error

	ResolveRun(ctx context.Context, part string) (string, error)
	Run(ctx context.Context, id string) (*client.Run, error)
	Runs(ctx context.Context, filter store.Filter) (client.RunList, error)
	Cancel(ctx context.Context, id, message string, force bool) error
	Decide(ctx context.Context, id, step string, decision engine.Decision) error
	Workers(ctx context.Context) (client.WorkerList, error)

	IsPaused(ctx context.Context, name string) (bool, error)
	SetPaused(ctx context.Context, name string, paused bool) error
	UncoveredSlots(ctx context.Context, name string, slots []time.Time) ([]time.Time, error)
	// Backfill leaves the runs to a server, and returns their ids.
	Backfill(ctx context.Context, entry catalog.Entry, from, to time.Time) ([]string, error)
}

// reach returns the server if one is named, and otherwise opens the database.
func (a *app) reach(ctx context.Context, database string, create bool) (site, error) {
	if a.server != nil {
		return a.server, nil
	}
	st, err := a.open(ctx, database, create)
	if err != nil {
		return nil, err
	}
	return a.local(st), nil
}

// reachExisting is reach for a command that creates no database. Its error is store.ErrNoDatabase if there is none.
func (a *app) reachExisting(ctx context.Context) (site, error) {
	return a.reach(ctx, a.config.Database(), false)
}

// runAction is the body of a command whose first argument is a run. It gets the
// run's whole id, and the arguments that follow.
type runAction func(ctx context.Context, at site, id string, rest []string) error

func (a *app) withRun(do runAction) action {
	return func(ctx context.Context, args []string) error {
		at, err := a.reachExisting(ctx)
		if errors.Is(err, store.ErrNoDatabase) {
			return misusef("no run %q: %s", args[0], a.noDatabase())
		} else if err != nil {
			return err
		}
		defer at.Close()
		id, err := at.ResolveRun(ctx, args[0])
		if err != nil {
			return err
		}
		return do(ctx, at, id, args[1:])
	}
}

// settleInterval is how often a follower checks that the run's owner still lives.
const settleInterval = 500 * time.Millisecond

// local is a database as a site.
type local struct {
	*store.Store
	desk    *engine.Desk
	settled time.Time
}

func (a *app) local(st *store.Store) *local { return &local{st, a.desk(st), time.Now()} }

// Changes closes the run if its owner has died, so following it always comes to an end.
func (l *local) Changes(ctx context.Context, id string, since int64) (*client.Run, int64, error) {
	if time.Since(l.settled) >= settleInterval {
		_ = l.desk.SettleLost(ctx) // It is tried again, and open has warned of a lasting cause.
		l.settled = time.Now()
	}
	return l.Store.Changes(ctx, id, since)
}

func (l *local) ResolveRun(ctx context.Context, part string) (string, error) {
	id, err := l.Store.ResolveRun(ctx, part)
	return id, misuse(err)
}

func (l *local) Cancel(ctx context.Context, id, message string, force bool) error {
	if err := l.desk.Cancel(ctx, id, message, force); err != nil {
		return err
	}
	return recordOnRun(ctx, l.Store, "cancel", id, "")
}

func (l *local) Decide(ctx context.Context, id, step string, decision engine.Decision) error {
	if err := l.desk.Decide(ctx, id, step, decision); err != nil {
		return err
	}
	action := "reject"
	if decision.Approve {
		action = "approve"
	}
	return recordOnRun(ctx, l.Store, action, id, step)
}

func (l *local) SetPaused(ctx context.Context, name string, paused bool) error {
	if err := l.Store.SetPaused(ctx, name, paused); err != nil {
		return err
	}
	action := "resume"
	if paused {
		action = "pause"
	}
	return record(ctx, l.Store, client.AuditEntry{Action: action, DAG: name})
}

func (l *local) IsPaused(ctx context.Context, name string) (bool, error) {
	stored, err := l.Schedule(ctx, name)
	return stored.Paused, err
}

func (l *local) Backfill(ctx context.Context, entry catalog.Entry, from, to time.Time) ([]string, error) {
	workDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return scheduler.Backfill(ctx, l.desk, entry, workDir, from, to)
}
