package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dag_engine/internal/cli/view"
	"dag_engine/internal/db"
	"dag_engine/internal/emit"
	"dag_engine/internal/lineage"
	"dag_engine/internal/openlineage"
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

DATASET is a URI, a path, a name that any tool reported, or a node id such as
dataset:NAMESPACE:NAME or job:NAMESPACE:NAME.`,
		Example: `  dag_engine lineage out/orders.csv --upstream
  dag_engine lineage postgres://db:5432/shop/public/orders --downstream`,
		Args: takes(1, 1),
		RunE: a.onDatabase(func(ctx context.Context, args []string) error { return a.showLineage(ctx, args[0], q) }),
	}
	cmd.Flags().BoolVar(&q.upstream, "upstream", false, "show only what it is made from")
	cmd.Flags().BoolVar(&q.downstream, "downstream", false, "show only what is made from it")
	cmd.Flags().Var(numberFlag{&q.depth, 1}, "depth", "go at most N jobs away")
	a.addJSONFlag(cmd)
	return cmd
}

func (a *app) showLineage(ctx context.Context, name string, q lineageQuestion) error {
	st, err := a.openExisting(ctx)
	if errors.Is(err, store.ErrNoDatabase) {
		return misusef("no dataset %q: %s", lineage.WithoutPasswords(name), a.noDatabase())
	} else if err != nil {
		return err
	}
	defer st.Close()
	var answer view.Lineage
	err = st.Read(ctx, func(tx *db.Tx) (err error) {
		r := lineage.NewReader(tx)
		if answer.Node, err = findNode(r, name); err != nil {
			return err
		}
		// A job's own neighbours are at depth 1, and a dataset's at depth 0.
		depth := q.depth
		if a.json && !strings.HasPrefix(answer.Node, "job:") {
			depth-- // The text takes one more, to show where it stops short.
		}
		if q.upstream || !q.downstream {
			answer.Upstream, err = r.Graph(answer.Node, depth, lineage.Upstream)
		}
		if err == nil && (q.downstream || !q.upstream) {
			answer.Downstream, err = r.Graph(answer.Node, depth, lineage.Downstream)
		}
		if err == nil {
			answer.Triggers, err = a.triggeredBy(tx, slices.Concat(answer.Upstream, answer.Downstream))
		}
		return err
	})
	if _, missing := errors.AsType[*lineage.NotFound](err); missing {
		return misusef("no dataset %q in %s; steps declare theirs with inputs and outputs", lineage.WithoutPasswords(name), st.Location())
	} else if _, tooLarge := errors.AsType[*lineage.Invalid](err); tooLarge {
		return misuse(err)
	} else if err != nil {
		return err
	}
	return a.report(answer, func(style view.Style) string { return style.Lineage(answer, q.depth) })
}

// findNode tries a name as it is written, as the URI of a path, and as OpenLineage's standard would spell that.
func findNode(r *lineage.Reader, name string) (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	name = lineage.WithoutPasswords(strings.ToValidUTF8(name, "\uFFFD"))
	uri := openlineage.DatasetURI(name, dir)
	for _, spelling := range []string{name, uri} {
		ids, err := r.Named(spelling)
		if ours := (lineage.ID{Namespace: emit.Namespace(), Name: spelling}); slices.Contains(ids, ours) {
			ids = []lineage.ID{ours}
		}
		var nodes []string
		for _, id := range ids {
			nodes = append(nodes, lineage.DatasetNode(id))
		}
		switch {
		case err != nil:
			return "", err
		case len(nodes) == 1:
			return nodes[0], nil
		case len(nodes) > 1:
			return "", misusef("%q is in several namespaces; ask for one of %q", name, nodes)
		}
	}
	if standard, ok := openlineage.StandardName(uri); ok {
		return lineage.DatasetNode(standard), nil
	}
	return name, nil
}
