package cli

import (
	"context"

	"github.com/spf13/cobra"

	"dag_engine/internal/catalog"
	"dag_engine/internal/engine"
	"dag_engine/internal/store"
)

type retryOptions struct {
	foregroundOptions
	steps  []string
	latest bool
}

func (a *app) retryCommand() *cobra.Command {
	var o retryOptions
	cmd := &cobra.Command{
		Use:   "retry RUN",
		Short: "Continue a run without repeating its finished steps",
		Long: `Continue a run without repeating its finished steps.

Steps that failed, were cancelled or were skipped for it run again, as the run
first defined them. Finished steps keep their results and outputs.`,
		Args:              takes(1, 1),
		ValidArgsFunction: byPosition(a.completeRuns),
		RunE: a.configured(a.withRun(func(ctx context.Context, st *store.Store, id string, _ []string) error {
			return a.retry(ctx, st, id, o)
		})),
	}
	cmd.Flags().StringArrayVar(&o.steps, "step", nil, "rerun this `step` and its descendants, whatever their status (repeatable)")
	cmd.Flags().BoolVar(&o.latest, "latest", false, "use the file as it is now, and also rerun the steps that changed")
	a.addForegroundFlags(cmd, &o.foregroundOptions)
	completeFlag(cmd, "step", a.completeRunSteps)
	return cmd
}

func (a *app) retry(ctx context.Context, st *store.Store, id string, o retryOptions) error {
	own, file, err := st.Definition(ctx, id)
	if err != nil {
		return err
	}
	f := a.newForeground(st, o.foregroundOptions)
	options := engine.RetryOptions{Steps: o.steps}
	if o.latest {
		if options.Latest, err = a.loadFile(file); err != nil {
			return err
		}
	} else if f.outdated = catalog.HasChanged(file, own); f.outdated {
		a.warn(file + " has changed since this run began. The retry uses the run's own definition; add --latest to use the file.")
	}
	if f.before, _, err = st.Changes(ctx, id, 0); err != nil {
		return err
	}
	return f.see(ctx, func(ctx context.Context, eng *engine.Engine) (*engine.Ticket, error) {
		return eng.Retry(ctx, id, options)
	})
}
