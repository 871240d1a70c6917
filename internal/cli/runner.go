package cli

import (
	"context"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"dag_engine/internal/engine"
	"dag_engine/internal/runner"
	"dag_engine/internal/store"
)

// runnerOptions are the flags that a server passes on to its runner.
type runnerOptions struct {
	maxSteps int
	drain    time.Duration
	lineage  stepLineage
}

func addRunnerFlags(cmd *cobra.Command, o *runnerOptions) {
	o.maxSteps = engine.DefaultMaxSteps
	cmd.Flags().Var(numberFlag{&o.maxSteps, 1}, "max-steps", "run at most N steps at once")
	cmd.Flags().DurationVar(&o.drain, "drain", time.Minute, "how long steps get to finish after Ctrl-C")
}

func (a *app) runnerCommand() *cobra.Command {
	var o runnerOptions
	cmd := &cobra.Command{
		Use:    "runner",
		Short:  "Own the runs of the server that starts it",
		Hidden: true,
		Args:   takes(0, 0),
		RunE:   a.configured(func(ctx context.Context, _ []string) error { return a.runner(ctx, o) }),
	}
	addRunnerFlags(cmd, &o)
	cmd.Flags().StringVar(&o.lineage.serverURL, "server-url", "", "the `address` to which steps report lineage")
	cmd.Flags().BoolVar(&o.lineage.needsKey, "server-needs-key", false, "give steps a key for that")
	return cmd
}

// runnerCommandLine starts a runner with this process's settings.
func (a *app) runnerCommandLine(st *store.Store, o runnerOptions) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	words := []string{self, "runner", "--max-steps", strconv.Itoa(o.maxSteps), "--drain", o.drain.String(), "--dags-dir", a.config.DagsDir}
	words = append(words, "--server-url", o.lineage.serverURL, "--server-needs-key="+strconv.FormatBool(o.lineage.needsKey))
	if a.config.File != "" {
		words = append(words, "--config", a.config.File)
	}
	if st.IsCluster() { // a password must not show in ps
		return words, os.Setenv("DAG_ENGINE_DB", a.config.DB)
	}
	return append(words, "--db", st.Location()), nil
}

func (a *app) runner(ctx context.Context, o runnerOptions) error {
	st, err := a.openExisting(ctx)
	if err != nil {
		return err
	}
	defer st.Close()
	options := runner.Options{Engine: engine.Options{MaxSteps: o.maxSteps}, Drain: o.drain, Log: a.logger()}
	if err := o.lineage.offer(ctx, st, &options.Engine); err != nil {
		return err
	}
	leave, err := a.joinCluster(ctx, st, &options.Engine, options.Log)
	if err != nil {
		return err
	}
	defer leave()
	return runner.Serve(ctx, a.desk(st), options)
}
