package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dag_engine/internal/catalog"
	"dag_engine/internal/cli/view"
	"dag_engine/internal/client"
	"dag_engine/internal/db"
	"dag_engine/internal/emit"
	"dag_engine/internal/lineage"
	"dag_engine/internal/scheduler"
	"dag_engine/internal/store"
)

// lineageQuestion is what the flags of lineage ask.
type lineageQuestion struct {
	upstream, downstream bool
	depth                int
}

func (a *app) lineageCommand() *cobra.Command {
	q := lineageQuestion{depth: 20}
	cmd := &cobra.Command{
		Use:   "lineage DATASET",
		Short: "Show what made a dataset, and what depends on it",
		Long: `Show what made a dataset, and what depends on it. It needs no server.

DATASET is a URI, a path, a name that any tool reported, a job's name, or a node
id such as dataset:NAMESPACE:NAME or job:NAMESPACE:NAME.`,
		Example: `  dag_engine lineage out/orders.csv --upstream
  dag_engine lineage postgres://db:5432/shop/public/orders --downstream`,
		Args: takes(1, 1),
		RunE: a.anywhere(func(ctx context.Context, args []string) error { return a.showLineage(ctx, args[0], q) }),
	}
	cmd.Flags().BoolVar(&q.upstream, "upstream", false, "show only what it is made from")
	cmd.Flags().BoolVar(&q.downstream, "downstream", false, "show only what is made from it")
	cmd.Flags().Var(numberFlag{&q.depth, 1}, "depth", "go at most N jobs away")
	a.addJSONFlag(cmd)
	return cmd
}

func (a *app) showLineage(ctx context.Context, name string, flags lineageQuestion) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	name = lineage.WithoutPasswords(strings.ToValidUTF8(name, "\uFFFD"))
	q := lineage.Question{Name: name, Dir: dir, Namespace: emit.Namespace(), Direction: lineage.Both, Depth: flags.depth}
	if flags.upstream && !flags.downstream {
		q.Direction = lineage.Upstream
	} else if flags.downstream && !flags.upstream {
		q.Direction = lineage.Downstream
	}
	if !a.json {
		q.Depth++ // The text takes one more, to show where it stops short.
	}
	var trace lineage.Trace
	if a.server != nil {
		err = a.server.Lineage(ctx, client.LineageQuestion{Name: name, Dir: dir, Direction: string(q.Direction), Depth: q.Depth}, &trace)
	} else {
		trace, err = a.traceInDatabase(ctx, q)
	}
	if err != nil {
		return err
	}
	return a.report(trace, func(style view.Style) string { return style.Lineage(trace, flags.depth) })
}

func (a *app) traceInDatabase(ctx context.Context, q lineage.Question) (trace lineage.Trace, err error) {
	st, err := a.openExisting(ctx)
	if errors.Is(err, store.ErrNoDatabase) {
		return trace, misusef("no dataset %q: %s", q.Name, a.noDatabase())
	} else if err != nil {
		return trace, err
	}
	defer st.Close()
	entries, _ := catalog.Load(a.config.DagsDir, a.config) // lineage is worth showing without a DAG folder
	err = st.Read(ctx, func(tx *db.Tx) (err error) {
		trace, err = lineage.NewReader(tx).Trace(q, scheduler.Subscriptions(entries, q.Dir))
		return err
	})
	if _, missing := errors.AsType[*lineage.NotFound](err); missing {
		err = misusef("no dataset %q in %s; steps declare theirs with inputs and outputs", q.Name, st.Location())
	} else if _, refused := errors.AsType[*lineage.Invalid](err); refused {
		err = misuse(err)
	}
	return trace, err
}
