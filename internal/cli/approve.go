package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"dag_engine/internal/client"
	"dag_engine/internal/engine"
)

func (a *app) approveCommand() *cobra.Command {
	return a.decisionCommand("approve", "Approved", "Let a step that waits for approval succeed", true)
}

func (a *app) rejectCommand() *cobra.Command {
	return a.decisionCommand("reject", "Rejected", "Fail a step that waits for approval", false)
}

func (a *app) decisionCommand(name, done, short string, approve bool) *cobra.Command {
	decision := engine.Decision{Approve: approve}
	cmd := &cobra.Command{
		Use:               name + " RUN STEP",
		Short:             short,
		Args:              takes(2, 2),
		ValidArgsFunction: byPosition(a.completeRuns, a.completeRunSteps),
		RunE: a.anywhere(a.withRun(func(ctx context.Context, at site, id string, rest []string) error {
			decision.By = userName()
			if err := at.Decide(ctx, id, rest[0], decision); err != nil {
				return err
			}
			return a.print(fmt.Sprintf("%s %s of run %s.\n", done, rest[0], client.ShortID(id)))
		})),
	}
	cmd.Flags().StringVar(&decision.Note, "note", "", "a `reason` to keep on record")
	return cmd
}
