package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"dag_engine/internal/catalog"
	"dag_engine/internal/client"
	"dag_engine/internal/dag"
	"dag_engine/internal/engine"
	"dag_engine/internal/run"
	"dag_engine/internal/store"
)

// serverAddress is that of the server to act on, if there is one. A flag wins over the environment, --db too.
func (a *app) serverAddress() string {
	if a.serverFlag != "" || a.flags.DB != "" {
		return a.serverFlag
	}
	return os.Getenv("DAG_ENGINE_URL")
}

// connect makes the named server, if there is one, the site of the command.
func (a *app) connect() error {
	address := a.serverAddress()
	if address == "" {
		return nil
	} else if a.flags.DB != "" {
		return misusef("--server and --db name two places; give one")
	}
	c, err := client.New(address, os.Getenv("DAG_ENGINE_TOKEN"))
	a.server = &remote{c}
	return misuse(err)
}

// remote is a server as a site.
type remote struct{ *client.Client }

func (r *remote) ResolveRun(ctx context.Context, part string) (string, error) {
	if strings.TrimSpace(part) == "" {
		return "", misusef("%w: the id is empty", store.ErrNoRun)
	}
	found, _, err := r.Changes(ctx, part, 0)
	if err != nil {
		return "", err
	} else if found == nil {
		return "", fmt.Errorf("%s does not answer as a %s server does", r.Location(), program)
	}
	return found.ID, nil
}

func (r *remote) Runs(ctx context.Context, filter store.Filter) (client.RunList, error) {
	return r.Client.Runs(ctx, client.RunFilter{
		DAG: filter.DAG, Status: filter.Status, Function: filter.Function, Limit: filter.Limit, Offset: filter.Offset, Cursor: filter.Cursor,
	})
}

func (r *remote) OpenLog(ctx context.Context, log store.LogID, offset int64) (io.ReadCloser, error) {
	return r.Client.OpenLog(ctx, client.LogID(log), offset)
}

// Cancel leaves the message to the server, which knows who we are.
func (r *remote) Cancel(ctx context.Context, id, _ string, force bool) error {
	err := r.Client.Cancel(ctx, id, client.CancelRequest{Force: force})
	if client.HasCode(err, "run_ended") {
		return store.ErrEnded
	}
	return err
}

func (r *remote) Decide(ctx context.Context, id, step string, decision engine.Decision) error {
	return r.Client.Decide(ctx, id, step, decision.Approve, client.DecisionRequest{Note: decision.Note})
}

func (r *remote) IsPaused(ctx context.Context, name string) (bool, error) {
	detail, err := r.DAG(ctx, name)
	return err == nil && detail.Paused, err
}

func (r *remote) UncoveredSlots(ctx context.Context, name string, slots []time.Time) ([]time.Time, error) {
	if len(slots) == 0 {
		return nil, nil
	}
	planned, err := r.Client.Backfill(ctx, name, client.BackfillRequest{From: slots[0], To: slots[len(slots)-1], DryRun: true})
	return planned.Slots, err
}

func (r *remote) Backfill(ctx context.Context, entry catalog.Entry, from, to time.Time) ([]string, error) {
	queued, err := r.Client.Backfill(ctx, entry.Name, client.BackfillRequest{From: from, To: to})
	return queued.RunIDs, err
}

// load reads the server's DAG of that name. A file stands for it only if it holds the same text.
func (r *remote) load(ctx context.Context, fileOrName string) (catalog.Entry, error) {
	name, _ := dag.NameOf(fileOrName)
	detail, err := r.DAG(ctx, name)
	if err != nil {
		return catalog.Entry{}, err
	}
	if info, err := os.Stat(fileOrName); err == nil && info.Mode().IsRegular() {
		source, _ := dag.ReadSource(fileOrName)
		if text, _ := dag.Text(fileOrName, source); string(text) != detail.Source {
			return catalog.Entry{}, misusef("%s differs from the server's %s, and a server uses only its own files; name the DAG to mean that one", fileOrName, detail.File)
		}
	}
	e := catalog.Entry{Name: name, Path: detail.File}
	e.DAG, e.Problems = dag.Parse(detail.File, []byte(detail.Source))
	switch {
	case e.DAG == nil && detail.Validation.Valid:
		return e, fmt.Errorf("the server can read %s and this program cannot; use the server's version of %s", detail.File, program)
	case e.DAG != nil && !detail.Validation.Valid: // for a cause that only the server can see, such as an unknown pool
		e.DAG = nil
		for _, p := range slices.Backward(detail.Validation.Errors) {
			e.Problems = slices.Insert(e.Problems, 0, dag.Problem{File: detail.File, Line: p.Line, Column: p.Column, Message: p.Message})
		}
	case e.DAG != nil && e.DAG.Timezone == "" && detail.HostZone != "":
		for i, schedule := range e.DAG.Schedules {
			if !strings.Contains(schedule, "CRON_TZ=") { // It would be read in our zone.
				e.DAG.Schedules[i] = "CRON_TZ=" + detail.HostZone + " " + schedule
			}
		}
	}
	return e, nil
}

const (
	longPoll = 30 * time.Second
	// cancelPatience is how long an interrupted command tries to get its cancel through.
	cancelPatience = 15 * time.Second
)

// seeOnServer is see for a run that start leaves to the server.
func (f *foreground) seeOnServer(ctx context.Context, start func(context.Context) (client.Accepted, error)) error {
	interruptible, in := catchInterrupts(ctx)
	// An interrupt must not cut the request short, or we could not cancel what it started.
	accepted, err := start(ctx)
	if errors.Is(err, client.ErrUnreachable) {
		return in.unless(fmt.Errorf("%w; '%s status' shows whether the request got through", err, program))
	} else if err != nil {
		return in.unless(err)
	}
	if f.outdated = accepted.Warning != ""; f.outdated {
		f.warn(accepted.Warning)
	}
	if accepted.Reused {
		return in.await(inBackground(func() error { return f.rejoin(interruptible, accepted.RunID) }))
	}
	waiting, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	done := inBackground(func() error {
		if err := f.awaitOnServer(waiting, accepted.RunID); err != nil {
			return fmt.Errorf("run %s carries on: %w", client.ShortID(accepted.RunID), cmp.Or(context.Cause(waiting), err))
		}
		return nil
	})
	outcome, err := f.attend(ctx, servedRun{f.server, giveUp}, &engine.Ticket{ID: accepted.RunID, Done: done}, in)
	return cmp.Or(err, outcome)
}

func (f *foreground) awaitOnServer(ctx context.Context, id string) error {
	for ended := false; !ended; {
		err := client.Outlast(ctx, func(err error) { f.notice(stillTrying(err)) }, func() error {
			r, err := f.server.Wait(ctx, id, longPoll)
			ended = err == nil && run.Status(r.Status).Ended()
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func stillTrying(err error) string { return "warning: " + err.Error() + "; still trying" }

// servedRun stands in for the engine of a run that a server has.
type servedRun struct {
	server *remote
	giveUp context.CancelCauseFunc
}

func (s servedRun) Cancel(id, message string, force bool) {
	go func() {
		ctx, stop := context.WithTimeout(context.Background(), cancelPatience)
		defer stop()
		err := client.Outlast(ctx, func(error) {}, func() error { return s.server.Cancel(ctx, id, message, force) })
		if err != nil && !errors.Is(err, store.ErrEnded) {
			s.giveUp(fmt.Errorf("it could not be cancelled: %w", err))
		}
	}()
}

func (servedRun) Close() error { return nil }
