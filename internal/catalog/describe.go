package catalog

import (
	"time"

	"dag_engine/internal/client"
	"dag_engine/internal/dag"
)

// Describe returns an entry's document, less what only the database knows: its history, and whether it is paused.
func Describe(entry Entry, now time.Time) client.DAG {
	doc := client.DAG{Name: entry.Name, File: entry.Path, Tags: []string{}, Schedule: []string{}, Validation: entry.Validation()}
	if d := entry.DAG; d != nil {
		doc.Description, doc.Group = d.Description, d.Group
		doc.Tags, doc.Schedule = append(doc.Tags, d.Tags...), append(doc.Schedule, d.Schedules...)
		if next, ok := d.NextSlot(now); ok {
			doc.NextRun = new(next.UTC())
		}
	}
	doc.SetHistory(nil)
	return doc
}

// Validation returns the verdict on the entry's file.
func (e Entry) Validation() client.Validation {
	documents := func(problems dag.Problems) []client.Problem {
		list := make([]client.Problem, len(problems))
		for i, p := range problems {
			list[i] = client.Problem{Line: p.Line, Column: p.Column, Message: p.Message}
		}
		return list
	}
	return client.Validation{Valid: e.DAG != nil, Errors: documents(e.Problems.Errors()), Warnings: documents(e.Problems.Warnings())}
}
