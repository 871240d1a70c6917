package auth_test

import (
	"cmp"
	"testing"
	"time"

	"dag_engine/internal/auth"
	"dag_engine/internal/db"
	"dag_engine/internal/db/dbtest"
)

func TestPruneRecord(t *testing.T) {
	dbtest.Run(t, map[string]func(*testing.T, string){"by age and DAG": func(t *testing.T, location string) {
		database, err := db.Open(t.Context(), location, true)
		if err != nil {
			t.Fatal(err)
		}
		defer database.Close()
		now := time.Now()
		err = database.Write(t.Context(), func(tx *db.Tx) (err error) {
			for i := range 2400 { // a third are young, and half are of each DAG
				_, failure := tx.Exec("INSERT INTO dag_audit (at, who, action, dag_name, run_id, detail) VALUES ($1, '', '', $2, '', '')",
					db.Time(now.AddDate(0, 0, -(i%3))), []string{"a", "b"}[i%2])
				err = cmp.Or(err, failure)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range []struct {
			dag    string
			dryRun bool
			want   int64
		}{{"", true, 1600}, {"a", false, 800}, {"a", false, 0}, {"", false, 800}, {"", true, 0}} {
			if got, err := auth.PruneRecord(t.Context(), database, now.Add(-time.Hour), c.dag, c.dryRun); got != c.want || err != nil {
				t.Errorf("%+v pruned %d, %v", c, got, err)
			}
		}
		if left, err := auth.Audit(t.Context(), database, "", 0, 1000); len(left.Entries) != 800 || err != nil {
			t.Errorf("%d entries are left, %v", len(left.Entries), err)
		}
	}})
}
