package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"dag_engine/internal/catalog"
	"dag_engine/internal/cli/view"
	"dag_engine/internal/client"
	"dag_engine/internal/engine"
	"dag_engine/internal/runner"
	"dag_engine/internal/scheduler"
	"dag_engine/internal/store"
)

type backfillOptions struct {
	foregroundOptions
	from, to string
	dryRun   bool
}

func (a *app) backfillCommand() *cobra.Command {
	var o backfillOptions
	cmd := &cobra.Command{
		Use:   "backfill DAG --from WHEN [--to WHEN]",
		Short: "Run a workflow's past slots that have no success",
		Long: `Run a workflow's past slots that have no success, oldest first and one at a time.

WHEN is a date or a time in the workflow's zone, and both ends are included.
A server on the same database is left to run them; without one they run here.`,
		Example: `  dag_engine backfill etl --from 2026-01-01 --to 2026-01-31
  dag_engine backfill etl --from 2026-01-31T09:00 --dry-run`,
		Args:              takes(1, 1),
		ValidArgsFunction: byPosition(a.completeDAGsOrFiles),
		RunE:              a.anywhere(func(ctx context.Context, args []string) error { return a.backfill(ctx, args[0], o) }),
	}
	cmd.Flags().StringVar(&o.from, "from", "", "the first `date` or time")
	cmd.Flags().StringVar(&o.to, "to", "", "the last `date` or time (default now)")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "print the slots that would run; start and record nothing")
	a.addForegroundFlags(cmd, &o.foregroundOptions)
	return cmd
}

// backfilled is the JSON document of backfill. A dry run has slots in place of runs.
type backfilled struct {
	DAG    string      `json:"dag"`
	Slots  []time.Time `json:"slots,omitzero"`
	RunIDs []string    `json:"run_ids,omitzero"`
}

func (a *app) backfill(ctx context.Context, fileOrName string, o backfillOptions) error {
	d, path, err := a.loadDAG(ctx, fileOrName)
	if err != nil {
		return err
	}
	from, to, err := o.span(d.Location())
	if err != nil {
		return err
	}
	entry := catalog.Entry{Name: d.Name, Path: path, DAG: d}
	slots, err := scheduler.PastSlots(entry, from, to)
	if err != nil {
		return err
	}
	at, err := a.reach(ctx, a.config.ProjectDatabase(), !o.dryRun)
	open := slots
	if err == nil {
		defer at.Close()
		open, err = at.UncoveredSlots(ctx, d.Name, slots)
	}
	if err != nil && !errors.Is(err, store.ErrNoDatabase) {
		return err
	}
	if o.dryRun {
		doc := backfilled{DAG: d.Name, Slots: make([]time.Time, len(open))}
		for i, slot := range open {
			doc.Slots[i] = slot.UTC()
		}
		return a.report(doc, func(style view.Style) string {
			return style.Slots(open, d.Location()) + style.Backfilled(d.Name, "would run", len(open), len(slots))
		})
	}

	doc, done := backfilled{DAG: d.Name}, "ran"
	var outcome error
	if here, ok := at.(*local); !ok || here.Dir() == "" || runner.ServerLives(here.Dir()) {
		done = "queued"
		doc.RunIDs, err = at.Backfill(ctx, entry, from, to)
	} else if doc.RunIDs, err = a.backfillHere(ctx, here.Store, o.foregroundOptions, entry, open); errors.Is(err, exitFailed) {
		outcome, err = err, nil
	}
	if here, ok := at.(*local); ok && len(doc.RunIDs) > 0 {
		err = cmp.Or(err, record(ctx, here.Store, client.AuditEntry{Action: "backfill", DAG: d.Name, Detail: from.String() + " to " + to.String()}))
	}
	if err != nil || o.quiet && !a.json {
		return cmp.Or(err, outcome)
	}
	return cmp.Or(a.report(doc, func(style view.Style) string { return style.Backfilled(d.Name, done, len(doc.RunIDs), len(slots)) }), outcome)
}

// backfillHere runs the slots in the foreground. One that fails does not stop the rest, but makes the error exitFailed.
func (a *app) backfillHere(ctx context.Context, st *store.Store, o foregroundOptions, entry catalog.Entry, slots []time.Time) (ids []string, outcome error) {
	workDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	shown := *a
	if a.json { // stdout is for our one document, and not for each run's
		shown.json, shown.stdout = false, a.stderr
	}
	f := shown.newForeground(st, o)
	ids = []string{}
	for i, slot := range slots {
		request, err := scheduler.BackfillRequest(entry, workDir, slot)
		if err != nil {
			return ids, err
		}
		if f.since = time.Now(); !o.quiet {
			_ = shown.print(view.StyleFor(shown.stdout).SlotHeading(slot, i+1, len(slots))) // A reader that has left stops nothing.
		}
		err = f.see(ctx, func(ctx context.Context, eng *engine.Engine) (*engine.Ticket, error) {
			ticket, err := eng.Start(ctx, request)
			if err == nil {
				ids = append(ids, ticket.ID)
			}
			return ticket, err
		})
		if errors.Is(err, exitFailed) {
			outcome = err
		} else if err != nil && !errors.Is(err, scheduler.ErrCovered) {
			return ids, err
		}
	}
	return ids, outcome
}
