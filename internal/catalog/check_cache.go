package catalog

import (
	"dag_engine/internal/config"
	"dag_engine/internal/dag"
	"dag_engine/internal/db"
)

// checkCache refuses cache in a cluster, where one host's files say nothing of another's.
func checkCache(d *dag.DAG, path string, settings config.Config) dag.Problems {
	if !db.IsURL(settings.DB) || !d.Caches() {
		return nil
	}
	return dag.Problems{{File: path, Message: "cache does not work in a cluster, whose workers share no files (remove it, or run this DAG on a SQLite database)"}}
}
