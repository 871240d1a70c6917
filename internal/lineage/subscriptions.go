package lineage

import (
	"slices"
	"strings"

	"dag_engine/internal/db"
	"dag_engine/internal/openlineage"
)

// Subscription is a DAG's wish to hear of the writes to some datasets.
type Subscription struct {
	DAG string
	// Folder is the absolute path of the DAG folder.
	Folder string
	// Datasets are URIs or node ids, sorted.
	Datasets []string
	All      bool
}

// Equal reports whether saving one in place of the other would change nothing.
func (s Subscription) Equal(other Subscription) bool {
	return s.DAG == other.DAG && s.Folder == other.Folder && s.All == other.All && slices.Equal(s.Datasets, other.Datasets)
}

// Subscriptions returns every subscription, by the name of its DAG.
func Subscriptions(tx *db.Tx) (map[string]Subscription, error) {
	all := map[string]Subscription{}
	err := tx.Query("SELECT dag_name, folder, needs_all, dataset FROM lineage_subscriptions WHERE spelling = dataset").Each(func(row db.Row) error {
		var s Subscription
		var dataset string
		err := row.Scan(&s.DAG, &s.Folder, &s.All, &dataset)
		s.Datasets = slices.Concat(all[s.DAG].Datasets, []string{dataset})
		all[s.DAG] = s
		return err
	})
	for _, s := range all {
		slices.Sort(s.Datasets)
	}
	return all, err
}

// Save replaces the DAG's subscription, or with no datasets ends it. Updates
// that are pending stay so if their datasets do.
func (s Subscription) Save(tx *db.Tx) error {
	if _, err := tx.Exec("DELETE FROM lineage_subscriptions WHERE dag_name = $1", s.DAG); err != nil {
		return err
	}
	for _, dataset := range s.Datasets {
		for _, spelling := range uriSpellings(dataset) {
			if _, err := tx.Exec("INSERT INTO lineage_subscriptions (spelling, dag_name, dataset, needs_all, folder) VALUES ($1, $2, $3, $4, $5)",
				spelling, s.DAG, dataset, s.All, s.Folder); err != nil {
				return err
			}
		}
	}
	_, err := tx.Exec(`DELETE FROM lineage_updates WHERE dag_name = $1
		AND dataset NOT IN (SELECT dataset FROM lineage_subscriptions WHERE dag_name = $1)`, s.DAG)
	if err == nil && len(s.Datasets) == 0 {
		_, err = tx.Exec("DELETE FROM lineage_updates_heard WHERE dag_name = $1", s.DAG)
	}
	return err
}

// A subscription and a dataset match if they have a spelling in common.

func uriSpellings(uri string) []string {
	if standard, ok := openlineage.StandardName(uri); ok {
		return []string{uri, DatasetNode(standard)}
	}
	return []string{uri}
}

// spellings covers every name that symlinks give the dataset.
func spellings(tx *db.Tx, dataset ID) (all []string, err error) {
	aliases, err := Aliases(tx, dataset)
	for _, id := range aliases {
		all = append(append(all, DatasetNode(id)), uriSpellings(id.Name)...)
		if strings.Contains(id.Namespace, "://") {
			all = append(all, uriSpellings(strings.TrimSuffix(id.Namespace, "/")+"/"+strings.TrimPrefix(id.Name, "/"))...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all), err
}

// awaits reports whether a write to a dataset with these spellings would count for the subscription.
func (s Subscription) awaits(known []string) bool {
	return slices.ContainsFunc(s.Datasets, func(uri string) bool {
		return slices.ContainsFunc(uriSpellings(uri), func(spelling string) bool { return slices.Contains(known, spelling) })
	})
}
