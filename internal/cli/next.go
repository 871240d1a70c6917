package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"dag_engine/internal/cli/view"
	"dag_engine/internal/store"
)

const mostNextSlots = 1000

func (a *app) nextCommand() *cobra.Command {
	count := 5
	cmd := &cobra.Command{
		Use:               "next DAG",
		Short:             "Print when a workflow's schedules fire next",
		Args:              takes(1, 1),
		ValidArgsFunction: byPosition(a.completeDAGsOrFiles),
		RunE:              a.anywhere(func(ctx context.Context, args []string) error { return a.next(ctx, args[0], count) }),
	}
	cmd.Flags().VarP(numberFlag{&count, 1}, "count", "n", "print N slots")
	a.addJSONFlag(cmd)
	return cmd
}

// comingSlots is the JSON document of next.
type comingSlots struct {
	pauseState
	Slots []time.Time `json:"slots"`
}

func (a *app) next(ctx context.Context, fileOrName string, count int) error {
	if count > mostNextSlots {
		return misusef("--count can be at most %d", mostNextSlots)
	}
	d, _, err := a.loadDAG(ctx, fileOrName)
	if err != nil {
		return err
	}
	coming := comingSlots{pauseState{DAG: d.Name}, []time.Time{}}
	table := d.Timetable()
	for slot := table.Next(time.Now()); !slot.IsZero() && len(coming.Slots) < count; slot = table.Next(slot) {
		coming.Slots = append(coming.Slots, slot.UTC())
	}
	if coming.Paused, err = a.isPaused(ctx, d.Name); err != nil {
		return err
	}
	return a.report(coming, func(st view.Style) string {
		if len(table) == 0 {
			return d.Name + " has no schedule.\n"
		}
		if coming.Paused {
			a.warn(d.Name + " is paused, so these slots fire only if it is resumed")
		}
		return st.Slots(coming.Slots, d.Location())
	})
}

func (a *app) isPaused(ctx context.Context, name string) (bool, error) {
	at, err := a.reachExisting(ctx)
	if errors.Is(err, store.ErrNoDatabase) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer at.Close()
	return at.IsPaused(ctx, name)
}
