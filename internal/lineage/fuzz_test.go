package lineage

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"dag_engine/internal/db"
	"dag_engine/internal/openlineage"
)

// rehearser returns a function that stores an event, checks the outcome and takes the event back.
func rehearser(f *testing.F) func(*testing.T, *Event, func(*db.Tx) error) {
	database := open(f, filepath.Join(f.TempDir(), "lineage.db"))
	undo := errors.New("undo")
	return func(t *testing.T, e *Event, check func(*db.Tx) error) {
		err := database.Write(t.Context(), func(tx *db.Tx) error {
			if _, err := Ingest(tx, e); err != nil {
				return err
			}
			if err := check(tx); err != nil {
				return err
			}
			return undo
		})
		if !errors.Is(err, undo) {
			t.Fatal(err)
		}
	}
}

// FuzzEvent checks that a body is refused as Invalid, or else is stored and can be read back.
func FuzzEvent(f *testing.F) {
	const head = `{"eventTime":"2026-01-01T00:00:00Z","producer":"p",`
	const table = `{"namespace":"db://u:pw@h","name":"t","facets":{"schema":{"fields":[{"name":"f","type":"int"}]},` +
		`"symlinks":{"identifiers":[{"namespace":"n","name":"alias"}]},"dataSource":{"name":"s","uri":"db://h?token=1"},` +
		`"columnLineage":{"fields":{"f":{"inputFields":[{"namespace":"n","name":"in","field":"g"}]}}}}}`
	const job = `"job":{"namespace":"n","name":"j","facets":{"documentation":{"description":"\u00e9"}}}`
	f.Add(head + `"eventType":"COMPLETE",` + job + `,"outputs":[` + table + `],"inputs":[{"namespace":"n","name":"in"}],"run":{"runId":"r","facets":{` +
		`"nominalTime":{"nominalStartTime":1e9},"parent":{"run":{"runId":"p"},"job":{"namespace":"n","name":"dag"}}}}}`)
	f.Add(head + `"schemaURL":"/JobEvent",` + job + `,"inputs":[` + table + `]}`)
	f.Add(head + `"schemaURL":"/DatasetEvent","dataset":` + table + `}`)
	rehearse := rehearser(f)
	f.Fuzz(func(t *testing.T, body string) {
		e, err := Parse([]byte(body))
		if _, refused := errors.AsType[*Invalid](err); refused {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		rehearse(t, e, func(tx *db.Tx) error { return readBack(NewReader(tx), e) })
	})
}

func readBack(r *Reader, e *Event) (err error) {
	check := func(document any, failure error) {
		_, unwritable := json.Marshal(document)
		err = errors.Join(err, failure, unwritable)
	}
	check(json.RawMessage(e.body), nil)
	if e.job != (ID{}) {
		check(r.Job(e.job))
		check(r.Graph(JobNode(e.job), 20, Both))
	}
	if !e.static {
		check(r.UpstreamRuns(e.runID, 20))
	}
	for _, m := range slices.Concat(e.datasets[input], e.datasets[output]) {
		check(r.Dataset(m.id))
		versions, failure := r.DatasetVersions(m.id, Page{Limit: 10})
		check(nil, failure)
		for _, read := range versions.Items {
			check(read(r))
		}
	}
	return err
}

// FuzzNodeID checks that whatever can be stored is found by its id, as a request would give it.
func FuzzNodeID(f *testing.F) {
	f.Add("automatic-process", "postgres://host:5432/db/t", "id")
	f.Add("s3://bucket", "2024/x", "1st")
	f.Add("arn:aws:glue:eu-west-1:123", "table/d/t", "a:b")
	f.Add("jdbc:h2:mem:x;a=1", "T#1", "f#2")
	rehearse := rehearser(f)
	f.Fuzz(func(t *testing.T, namespace, name, field string) {
		sent := openlineage.RunEvent(openlineage.Complete, time.Unix(1e9, 0), openlineage.Run{RunID: "r"}, openlineage.Job{Namespace: namespace, Name: name})
		sent.Outputs = []openlineage.Dataset{{Namespace: namespace, Name: name,
			Facets: openlineage.Facets{"schema": openlineage.SchemaFacet([]openlineage.Field{{Name: field}})}}}
		e, err := FromEngine(sent)
		if err != nil {
			return
		}
		rehearse(t, e, func(tx *db.Tx) error {
			for _, id := range []string{JobNode(e.job), DatasetNode(e.job)} {
				nodes, err := NewReader(tx).Graph(id, 1, Both)
				if !slices.ContainsFunc(nodes, func(n *Node) bool { return n.ID == id }) {
					return errors.Join(fmt.Errorf("the graph of %q lacks it", id), err)
				}
			}
			for _, id := range []string{name, fieldNode + namespace + ":" + name + ":" + field} {
				if _, err := NewReader(tx).ColumnGraph(id, 1, false); err != nil && !isNotFound(err) {
					return err
				}
			}
			return nil
		})
	})
}
