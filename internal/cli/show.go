package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"dag_engine/internal/cli/view"
)

func (a *app) showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "show RUN",
		Short:             "Show a run and its steps",
		Args:              takes(1, 1),
		ValidArgsFunction: byPosition(a.completeRuns),
		RunE:              a.anywhere(a.withRun(a.show)),
	}
	a.addJSONFlag(cmd)
	return cmd
}

func (a *app) show(ctx context.Context, at site, id string, _ []string) error {
	if a.json {
		return a.printRunJSON(ctx, at, id)
	}
	r, _, err := at.Changes(ctx, id, 0) // Unlike Run, it reads no logs.
	if err != nil {
		return err
	}
	style := view.StyleFor(a.stdout)
	return a.print(style.Run(r, time.Now()) + lastWords(ctx, style, at, id, failedSteps(r)))
}

func (a *app) printRunJSON(ctx context.Context, at site, id string) error {
	r, err := at.Run(ctx, id)
	if err != nil {
		return err
	}
	return a.printJSON(r)
}
