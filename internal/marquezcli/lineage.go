package marquezcli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"

	"dag_engine/internal/openlineage"
)

func showLineage(a *app, flags *flag.FlagSet) action {
	name := flags.String("name", "", "a dataset's `URI`, path or name, or a job's name")
	depth := flags.Uint("depth", 10, "how many `jobs` away to look")
	way := choiceFlag(flags, "direction", both, upstream, downstream)
	format := choiceFlag(flags, "format", "text", "json", "dot", "mermaid")
	return func(ctx context.Context) error {
		if err := require("name", *name); err != nil {
			return err
		}
		query := url.Values{"depth": {strconv.FormatUint(uint64(*depth), 10)}}
		if *way != both {
			query.Set("direction", *way)
		}
		g, err := a.fetchGraph(ctx, *name, query)
		if err != nil {
			return err
		}
		switch {
		case *way == both:
		case g.root == nil:
			a.warn(errors.New("the graph shows this dataset under another name, so it is as the server sent it; a Marquez ignores -direction"))
		default:
			g.keep(g.reach(*way))
		}
		if *format == "json" {
			return a.printJSON(g)
		}
		draw := map[string]func() string{"text": g.text, "dot": g.dot, "mermaid": g.mermaid}[*format]
		_, err = io.WriteString(a.stdout, draw())
		return err
	}
}

// fetchGraph asks for each node that a name may mean, until the server knows one.
func (a *app) fetchGraph(ctx context.Context, name string, query url.Values) (*graph, error) {
	uri := datasetURI(name)
	name = openlineage.WithoutPasswords(name)
	ids := []string{"dataset:" + a.namespace + ":" + name, "job:" + a.namespace + ":" + name, "dataset:" + a.namespace + ":" + uri}
	if name == uri {
		ids = ids[:1]
	}
	if standard, ok := openlineage.StandardName(uri); ok {
		ids = append(ids, datasetID(standard))
	}
	for i, id := range ids {
		g := new(graph)
		query.Set("nodeId", id)
		if err := a.client.Get(ctx, "/lineage", query, g); notFound(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		g.index(ids[i:])
		return g, nil
	}
	return nil, fmt.Errorf("%s has no dataset or job %q in namespace %s; see %s list datasets", a.client.Address(), name, a.namespace, program)
}

func datasetID(id openlineage.ID) string { return "dataset:" + id.Namespace + ":" + id.Name }

// answersTo reports whether a node is one of ids. A graph shows a dataset under only one of its names.
func (n *node) answersTo(ids []string) bool {
	standard, ok := openlineage.StandardName(n.name.Name)
	return slices.Contains(ids, n.ID) || ok && !n.isJob() && slices.Contains(ids, datasetID(standard))
}
