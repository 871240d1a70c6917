package client

import "time"

// OnUpdate is the datasets whose updates start a DAG, as its file names them.
type OnUpdate struct {
	Datasets []string `json:"datasets"`
	// All is true if each needs an update. Otherwise one is enough.
	All bool `json:"all"`
}

// DatasetUpdate is the completed writes to one dataset that started a run. It describes the latest.
type DatasetUpdate struct {
	// Dataset is a URI or an id from the DAG's on_update.
	Dataset string `json:"dataset"`
	// Count is how many producing runs there were.
	Count int       `json:"count"`
	At    time.Time `json:"at"`
	// Namespace, Job and RunID are the producer's, in OpenLineage.
	Namespace string `json:"namespace"`
	Job       string `json:"job"`
	RunID     string `json:"run_id"`
	// DAGRunID is our own run of which the producer was a part, if any.
	DAGRunID string `json:"dag_run_id,omitempty"`
}
