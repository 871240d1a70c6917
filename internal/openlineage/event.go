// Package openlineage holds the events of the OpenLineage standard, the rule
// by which we name datasets, and a client for a backend's HTTP API. It uses
// the standard library alone, which keeps marquez-cli small.
package openlineage

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// DefaultNamespace holds jobs and datasets when MARQUEZ_NAMESPACE is not set.
const DefaultNamespace = "automatic-process"

// Producer names this project in the events and facets that it makes.
const Producer = "urn:dag-engine"

// The schemaURL of each kind of event. Marquez tells the kinds apart by it alone.
const (
	RunEventURL     = eventSchema + "RunEvent"
	JobEventURL     = eventSchema + "JobEvent"
	DatasetEventURL = eventSchema + "DatasetEvent"

	eventSchema = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/"
)

// EventType is the change in a run that an event reports.
type EventType string

// A run has one Start, any number of Running and Other, and one of the three endings.
const (
	Start    EventType = "START"
	Running  EventType = "RUNNING"
	Other    EventType = "OTHER"
	Complete EventType = "COMPLETE"
	Fail     EventType = "FAIL"
	Abort    EventType = "ABORT"
)

// Event is a run event (Run and Job), a job event (Job) or a dataset event
// (Dataset), as SchemaURL says.
type Event struct {
	EventType EventType `json:"eventType,omitempty"`
	EventTime Time      `json:"eventTime"`
	Run       *Run      `json:"run,omitempty"`
	Job       *Job      `json:"job,omitempty"`
	Dataset   *Dataset  `json:"dataset,omitempty"`
	Inputs    []Dataset `json:"inputs,omitempty"`
	Outputs   []Dataset `json:"outputs,omitempty"`
	Producer  string    `json:"producer"`
	SchemaURL string    `json:"schemaURL"`
}

// RunEvent returns one of our events about a run of a job.
func RunEvent(kind EventType, at time.Time, run Run, job Job) Event {
	return Event{EventType: kind, EventTime: Time{at}, Run: &run, Job: &job, Producer: Producer, SchemaURL: RunEventURL}
}

// Run is one execution of a job.
type Run struct {
	RunID  string `json:"runId"`
	Facets Facets `json:"facets,omitempty"`
}

// Job is a process that reads and writes datasets.
type Job struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Facets    Facets `json:"facets,omitempty"`
}

// Dataset is a table, file, topic or other store of data.
type Dataset struct {
	Namespace    string `json:"namespace"`
	Name         string `json:"name"`
	Facets       Facets `json:"facets,omitempty"`
	InputFacets  Facets `json:"inputFacets,omitempty"`
	OutputFacets Facets `json:"outputFacets,omitempty"`
}

// ID names a job or a dataset.
type ID struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Facets are the extra facts about a run, job or dataset, by name, as sent.
type Facets map[string]json.RawMessage

// Time is written in UTC. It is read as producers write it: with an offset,
// without one (taken as UTC), or as a number of seconds since 1970.
type Time struct{ time.Time }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) { return t.UTC().MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler. Null leaves the time zero.
func (t *Time) UnmarshalJSON(data []byte) error {
	const yearTenThousand = 253402300800
	if string(data) == "null" {
		return nil
	}
	if seconds, err := strconv.ParseFloat(string(data), 64); err == nil && seconds >= 0 && seconds < yearTenThousand {
		t.Time = time.UnixMicro(int64(seconds * 1e6)).UTC()
		return nil
	}
	var text string
	if json.Unmarshal(data, &text) == nil {
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700"} {
			if at, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
				t.Time = at.UTC()
				return nil
			}
		}
	}
	return fmt.Errorf("%.60s is not a time such as \"2026-03-23T10:00:00Z\"", data)
}
