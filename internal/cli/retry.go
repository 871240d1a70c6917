package cli

import (
	"context"

	"github.com/spf13/cobra"

	"dag_engine/internal/catalog"
	"dag_engine/internal/client"
	"dag_engine/internal/engine"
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
		RunE: a.anywhere(a.withRun(func(ctx context.Context, at site, id string, _ []string) error {
			return a.retry(ctx, at, id, o)
		})),
	}
	cmd.Flags().StringArrayVar(&o.steps, "step", nil, "rerun this `step` and its descendants, whatever their status (repeatable)")
	cmd.Flags().BoolVar(&o.latest, "latest", false, "use the file as it is now, and also rerun the steps that changed")
	a.addForegroundFlags(cmd, &o.foregroundOptions)
	completeFlag(cmd, "step", a.completeRunSteps)
	return cmd
}

func (a *app) retry(ctx context.Context, at site, id string, o retryOptions) (err error) {
	f := a.foregroundAt(at, o.foregroundOptions)
	if f.before, _, err = at.Changes(ctx, id, 0); err != nil {
		return err
	}
	if a.server != nil {
		return f.seeOnServer(ctx, func(ctx context.Context) (client.Accepted, error) {
			return a.server.Retry(ctx, id, client.RetryRequest{Steps: o.steps, Latest: o.latest})
		})
	}
	own, file, err := f.store.Definition(ctx, id)
	if err != nil {
		return err
	}
	options := engine.RetryOptions{Steps: o.steps}
	if o.latest {
		if options.Latest, err = a.loadFile(file); err != nil {
			return err
		}
	} else if f.outdated = catalog.HasChanged(file, own); f.outdated {
		a.warn(file + " has changed since this run began. The retry uses the run's own definition; add --latest to use the file.")
	}
	return f.see(ctx, func(ctx context.Context, eng *engine.Engine) (*engine.Ticket, error) {
		ticket, err := eng.Retry(ctx, id, options)
		if err == nil {
			if err := recordOnRun(ctx, f.store, "retry", id, ""); err != nil {
				a.warn(err.Error()) // The run is under way, so this is no reason to stop.
			}
		}
		return ticket, err
	})
}
