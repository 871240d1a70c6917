package cli

import (
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"

	"dag_engine/internal/api"
	"dag_engine/internal/catalog"
	"dag_engine/internal/db"
	"dag_engine/internal/lineage"
	"dag_engine/internal/scheduler"
)

// waking makes each mount that can record an update wake the scheduler.
func waking(clock *scheduler.Scheduler, mounts []api.Mount) []api.Mount {
	for i, mount := range mounts {
		if mount.Method != http.MethodGet {
			mounts[i].Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				defer clock.Wake()
				mount.ServeHTTP(w, r)
			})
		}
	}
	return mounts
}

// warnOfUnheardUpdates is for a server whose scheduler is off.
func warnOfUnheardUpdates(folder *catalog.Folder, log *slog.Logger) {
	var names []string
	for _, entry := range folder.Entries() {
		if entry.DAG != nil && entry.DAG.OnUpdate != nil {
			names = append(names, entry.Name)
		}
	}
	if len(names) > 0 {
		log.Warn("[server] on_update starts no run while the scheduler is off; add --scheduler", "dags", strings.Join(names, ","))
	}
}

// triggeredBy names, for each dataset among the nodes, the folder's DAGs that an update of it starts.
func (a *app) triggeredBy(tx *db.Tx, nodes []*lineage.Node) (map[string][]string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	starts := map[string][]string{}
	entries, _ := catalog.Load(a.config.DagsDir, a.config) // lineage is worth showing without a DAG folder
	for _, entry := range entries {
		if entry.DAG == nil || entry.DAG.OnUpdate == nil {
			continue
		}
		subscription := scheduler.SubscriptionOf(entry.DAG, dir)
		for _, node := range nodes {
			dataset, ok := node.Data.(*lineage.DatasetSummary)
			if !ok || slices.Contains(starts[node.ID], entry.Name) {
				continue
			}
			if awaits, err := subscription.Awaits(tx, lineage.ID{Namespace: dataset.Namespace, Name: dataset.Name}); err != nil {
				return nil, err
			} else if awaits {
				starts[node.ID] = append(starts[node.ID], entry.Name)
			}
		}
	}
	return starts, nil
}
