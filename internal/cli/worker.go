package cli

import (
	"context"
	"log/slog"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"dag_engine/internal/cli/view"
	"dag_engine/internal/cluster"
	"dag_engine/internal/db"
	"dag_engine/internal/engine"
	"dag_engine/internal/store"
)

func (a *app) workerCommand() *cobra.Command {
	options := cluster.WorkerOptions{Slots: 8}
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run the steps of a cluster",
		Long: `Run the steps of a cluster: those with one of the labels, and those with none.

On TERM or Ctrl-C it takes no more, and gives its steps --drain to finish.`,
		Example: "  dag_engine worker --db postgres://db/flows --label gpu --slots 8",
		Args:    takes(0, 0),
		RunE:    a.configured(func(ctx context.Context, _ []string) error { return a.work(ctx, options) }),
	}
	cmd.Flags().StringSliceVar(&options.Labels, "label", nil, "take the steps with this worker `label` (repeatable)")
	cmd.Flags().Var(numberFlag{&options.Slots, 1}, "slots", "run at most N steps at once")
	cmd.Flags().DurationVar(&options.Drain, "drain", time.Minute, "how long steps get to finish after TERM")
	return cmd
}

// maxSlots is River's limit for a queue.
const maxSlots = 10_000

func (a *app) work(ctx context.Context, options cluster.WorkerOptions) error {
	if !db.IsURL(a.config.DB) {
		return misusef("a worker needs a cluster; give --db a postgres:// URL")
	} else if options.Slots > maxSlots {
		return misusef("--slots can be at most %d", maxSlots)
	}
	st, err := store.Open(ctx, a.config.DB, true)
	if err != nil {
		return err
	}
	defer st.Close()
	c, err := cluster.Open(ctx, a.config.DB, a.logger())
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT)
	context.AfterFunc(ctx, stop) // so that a second signal ends it
	options.Config = a.config
	return c.Work(ctx, st, options)
}

// joinCluster makes an engine send its attempts to workers, if the database is a cluster's.
func (a *app) joinCluster(ctx context.Context, st *store.Store, options *engine.Options, log *slog.Logger) (leave func(), err error) {
	if !st.IsCluster() {
		return func() {}, nil
	}
	c, err := cluster.Open(ctx, a.config.DB, log)
	if err != nil {
		return nil, err
	}
	// The workers' slots are the cap. Steps that wait for one label must not keep out those of another.
	if options.Connect = c.Connect; options.MaxSteps == engine.DefaultMaxSteps {
		options.MaxSteps = maxSlots
	}
	return c.Close, nil
}

func (a *app) workersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "workers",
		Short: "List the workers of a cluster, and what they hold",
		Args:  takes(0, 0),
		RunE: a.anywhere(func(ctx context.Context, _ []string) error {
			if a.server == nil && !db.IsURL(a.config.DB) {
				return misusef("only a cluster has workers; give --db a postgres:// URL")
			}
			at, err := a.reachExisting(ctx)
			if err != nil {
				return err
			}
			defer at.Close()
			list, err := at.Workers(ctx)
			if err != nil {
				return err
			} else if !list.Cluster {
				return misusef("only a cluster has workers, and the database of %s is SQLite", at.Location())
			}
			return a.report(list, func(style view.Style) string { return style.Workers(list) })
		}),
	}
	a.addJSONFlag(cmd)
	return cmd
}
