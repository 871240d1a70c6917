package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"dag_engine/internal/cli/view"
	"dag_engine/internal/cluster"
	"dag_engine/internal/db"
	"dag_engine/internal/store"
)

func (a *app) migrateCommand() *cobra.Command {
	var from, to string
	cmd := &cobra.Command{
		Use:   "migrate --from FILE --to URL",
		Short: "Copy a SQLite database to a new PostgreSQL one",
		Long: `Copy a SQLite database to a new PostgreSQL one: history, logs, keys, tokens,
schedules and lineage. Stop the server first. The file is left as it is.`,
		Example: "  dag_engine migrate --from dag_engine.db --to postgres://db/flows",
		Args:    takes(0, 0),
		RunE:    a.configured(func(ctx context.Context, _ []string) error { return a.migrate(ctx, from, to) }),
	}
	cmd.Flags().StringVar(&from, "from", "", "the SQLite `file`")
	cmd.Flags().StringVar(&to, "to", "", "the postgres:// `URL`")
	a.addJSONFlag(cmd)
	return cmd
}

func (a *app) migrate(ctx context.Context, from, to string) error {
	if from == "" || db.IsURL(from) || !db.IsURL(to) {
		return misusef("--from takes a SQLite file, and --to a postgres:// URL")
	}
	source, err := a.open(ctx, from, false)
	if err != nil {
		return misuse(err)
	}
	defer source.Close()
	target, err := store.Open(ctx, to, true)
	if err != nil {
		return err
	}
	defer target.Close()
	c, err := cluster.Open(ctx, to, a.logger())
	if err != nil {
		return err
	}
	defer c.Close()
	m, err := c.Migrate(ctx, source)
	if err != nil {
		return err
	}
	return a.report(m, func(view.Style) string {
		return fmt.Sprintf("Copied to %s: %d runs, %d log files and %d lineage events.\n",
			target.Location(), m.Rows["dag_runs"], m.LogFiles, m.Rows["lineage_events"])
	})
}
