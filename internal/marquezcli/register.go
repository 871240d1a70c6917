package marquezcli

import (
	"cmp"
	"context"
	"flag"
	"net/http"
	"strings"
	"time"

	"dag_engine/internal/openlineage"
)

// registered is what a new event must repeat, as Marquez erases what one leaves out.
type registered struct {
	Description string
	Fields      []openlineage.Field
	Facets      openlineage.Facets
}

// lookUp returns nothing for a job or dataset that the server does not know.
// A key that may only send is one of our server's, which erases nothing.
func (a *app) lookUp(ctx context.Context, kind, name string) (known registered, err error) {
	err = a.client.Get(ctx, openlineage.Path("namespaces", a.namespace, kind, name), nil, &known)
	if notFound(err) || openlineage.Status(err) == http.StatusForbidden {
		return registered{}, nil
	}
	return known, err
}

func staticEvent(schemaURL string) openlineage.Event {
	return openlineage.Event{EventTime: openlineage.Time{Time: time.Now()}, Producer: openlineage.Producer, SchemaURL: schemaURL}
}

// registerDataset sends an event, since Marquez's PUT needs a namespace and a source that exist.
func registerDataset(a *app, flags *flag.FlagSet) action {
	name := flags.String("name", "", "the dataset's `URI` or path")
	description := flags.String("description", "", "`text` that says what it holds")
	columns := listFlag(flags, "fields", "a comma `list` of its columns, each name or name:type")
	return func(ctx context.Context) error {
		if err := require("name", *name); err != nil {
			return err
		}
		fields, err := parseFields(*columns)
		if err != nil {
			return err
		}
		dataset := openlineage.NewDataset(a.namespace, datasetURI(*name))
		known, err := a.lookUp(ctx, "datasets", dataset.Name)
		if err != nil {
			return err
		}
		if text := cmp.Or(*description, known.Description); text != "" {
			dataset.Facets["documentation"] = openlineage.DatasetDocumentationFacet(text)
		}
		switch {
		case len(fields) > 0:
			dataset.Facets["schema"] = openlineage.SchemaFacet(fields)
		case known.Facets["schema"] != nil: // It alone has the nested fields.
			dataset.Facets["schema"] = known.Facets["schema"]
		case len(known.Fields) > 0:
			dataset.Facets["schema"] = openlineage.SchemaFacet(known.Fields)
		}
		event := staticEvent(openlineage.DatasetEventURL)
		event.Dataset = &dataset
		return a.client.Send(ctx, event)
	}
}

func parseFields(columns []string) (fields []openlineage.Field, err error) {
	for _, column := range columns {
		name, kind, _ := strings.Cut(column, ":")
		if name == "" {
			return nil, misusef("-fields: %q has no name; write name or name:type", column)
		}
		fields = append(fields, openlineage.Field{Name: name, Type: kind})
	}
	return fields, nil
}

// registerJob sends an event, since Marquez's PUT draws no edges.
func registerJob(a *app, flags *flag.FlagSet) action {
	name := flags.String("name", "", "the job's `name`")
	description := flags.String("description", "", "`text` that says what it does")
	edges := edgeFlags(flags)
	return func(ctx context.Context) error {
		if err := require("name", *name); err != nil {
			return err
		}
		known, err := a.lookUp(ctx, "jobs", *name)
		if err != nil {
			return err
		}
		event := staticEvent(openlineage.JobEventURL)
		event.Job = &openlineage.Job{Namespace: a.namespace, Name: *name}
		if text := cmp.Or(*description, known.Description); text != "" {
			event.Job.Facets = openlineage.Facets{"documentation": openlineage.JobDocumentationFacet(text)}
		}
		edges.addTo(&event, a.namespace)
		return a.client.Send(ctx, event)
	}
}
