package catalog

import (
	"cmp"
	"fmt"

	"dag_engine/internal/config"
	"dag_engine/internal/dag"
	"dag_engine/internal/db"
)

// checkWorkers refuses a label outside a cluster, since the step would run where it was not meant to.
func checkWorkers(d *dag.DAG, path string, settings config.Config) dag.Problems {
	label := d.Worker
	for step := range d.AllSteps() {
		label = cmp.Or(label, step.Worker)
	}
	if label == "" || db.IsURL(settings.DB) {
		return nil
	}
	return dag.Problems{{File: path, Message: fmt.Sprintf(
		"worker %q needs a cluster (give --db a postgres:// URL, or remove the label)", label)}}
}
