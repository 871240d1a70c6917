package cli

import (
	"context"

	"github.com/spf13/cobra"

	"dag_engine/internal/cli/view"
)

func (a *app) graphCommand() *cobra.Command {
	format := "mermaid"
	cmd := &cobra.Command{
		Use:               "graph FILE-or-NAME",
		Short:             "Draw a workflow in Mermaid or DOT",
		Example:           "  dag_engine graph etl --format dot | dot -Tsvg > etl.svg",
		Args:              takes(1, 1),
		ValidArgsFunction: byPosition(a.completeDAGsOrFiles),
		RunE: a.anywhere(func(ctx context.Context, args []string) error {
			d, _, err := a.loadDAG(ctx, args[0])
			if err != nil {
				return err
			}
			if format == "dot" {
				return a.print(view.DOT(d))
			}
			return a.print(view.Mermaid(d))
		}),
	}
	addChoiceFlag(cmd, &format, "format", "the language", "mermaid", "dot")
	return cmd
}
