package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"dag_engine/internal/catalog"
	"dag_engine/internal/cli/view"
	"dag_engine/internal/client"
	"dag_engine/internal/store"
)

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "list [DIR]",
		Short:             "List workflows with their schedules and latest runs",
		Args:              takes(0, 1),
		ValidArgsFunction: byPosition(cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)),
		RunE:              a.configured(a.list),
	}
	a.addJSONFlag(cmd)
	return cmd
}

func (a *app) list(ctx context.Context, args []string) error {
	dir := a.config.DagsDir
	if len(args) > 0 {
		dir = args[0]
	}
	entries, err := catalog.Load(dir)
	if err != nil {
		return misusef("%w (name another, or start one with '%s init')", err, program)
	}
	dags := make([]client.DAG, len(entries))
	for i, entry := range entries {
		dags[i] = describe(entry, time.Now())
	}
	if err := a.addHistory(ctx, dags); err != nil {
		return err
	}
	return a.report(client.DAGList{DAGs: dags}, func(st view.Style) string {
		if len(dags) == 0 {
			return "No workflows in " + dir + ". Write one with '" + program + " init'.\n"
		}
		return st.DAGs(dags)
	})
}

func describe(entry catalog.Entry, now time.Time) client.DAG {
	doc := client.DAG{Name: entry.Name, File: entry.Path, Validation: validationOf(entry)}
	if d := entry.DAG; d != nil {
		doc.Description, doc.Group, doc.Tags, doc.Schedule = d.Description, d.Group, d.Tags, d.Schedules
		if next, ok := d.NextSlot(now); ok {
			doc.NextRun = new(next.UTC())
		}
	}
	doc.Tags, doc.Schedule = orEmpty(doc.Tags), orEmpty(doc.Schedule)
	doc.SetHistory(nil)
	return doc
}

func (a *app) addHistory(ctx context.Context, dags []client.DAG) error {
	st, err := a.openExisting(ctx)
	if errors.Is(err, store.ErrNoDatabase) {
		return nil
	} else if err != nil {
		return err
	}
	defer st.Close()
	for i := range dags {
		recent, err := st.Runs(ctx, store.Filter{DAG: dags[i].Name, Limit: client.RecentRuns})
		if err != nil {
			return err
		}
		dags[i].SetHistory(recent.Runs)
	}
	return nil
}
