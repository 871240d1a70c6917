package cli

import (
	"log/slog"
	"net/http"
	"strings"

	"dag_engine/internal/api"
	"dag_engine/internal/catalog"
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
