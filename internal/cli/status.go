package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dag_engine/internal/cli/view"
	"dag_engine/internal/client"
	"dag_engine/internal/dag"
	"dag_engine/internal/run"
	"dag_engine/internal/store"
)

func (a *app) statusCommand() *cobra.Command {
	filter := store.Filter{Limit: 20}
	cmd := &cobra.Command{
		Use:               "status [DAG]",
		Short:             "List runs, newest first",
		Args:              takes(0, 1),
		ValidArgsFunction: byPosition(a.completeDAGs),
		RunE: a.anywhere(func(ctx context.Context, args []string) error {
			if len(args) > 0 {
				filter.DAG, _ = dag.NameOf(args[0]) // Its file will do.
			}
			return a.status(ctx, filter)
		}),
	}
	cmd.Flags().VarP(numberFlag{&filter.Limit, 1}, "limit", "n", "list at most N runs")
	addChoiceFlag(cmd, &filter.Status, "status", "list only runs with this status", run.StatusesOfRuns()...)
	a.addJSONFlag(cmd)
	return cmd
}

func (a *app) status(ctx context.Context, filter store.Filter) error {
	if filter.Limit > store.MaxLimit {
		return misusef("--limit can be at most %d", store.MaxLimit)
	}
	var list client.RunList
	var where string
	switch at, err := a.reachExisting(ctx); {
	case errors.Is(err, store.ErrNoDatabase):
		where = ": " + a.noDatabase()
	case err != nil:
		return err
	default:
		defer at.Close()
		if list, err = at.Runs(ctx, filter); err != nil {
			return err
		}
		where = " in " + at.Location()
	}
	list.Runs = orEmpty(list.Runs)
	return a.report(list, func(st view.Style) string {
		if len(list.Runs) > 0 {
			return st.Runs(list.Runs, time.Now())
		}
		wanted := strings.TrimSpace(filter.Status + " runs")
		if filter.DAG != "" {
			wanted += " of " + filter.DAG
		}
		return "No " + wanted + where + ".\n"
	})
}
