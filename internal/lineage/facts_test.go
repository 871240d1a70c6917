package lineage

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dag_engine/internal/db"
	"dag_engine/internal/openlineage"
)

// An event of the engine's shares the transaction of its run, which a refusal would stop for good.
func TestHeapedFacetsRefuseNoEventOfTheEngines(t *testing.T) {
	database := open(t, filepath.Join(t.TempDir(), "lineage.db"))
	for _, own := range []bool{false, true} {
		e, err := FromEngine(openlineage.RunEvent(openlineage.Start, time.Now(), openlineage.Run{RunID: "r"}, openlineage.Job{Namespace: "ns", Name: "job"}))
		if err != nil {
			t.Fatal(err)
		}
		e.Own, e.runFacets["heap"] = own, fact{value: strings.Repeat("1", maxFactBytes)}
		err = database.Write(t.Context(), func(tx *db.Tx) error {
			_, err := Ingest(tx, e)
			return err
		})
		if _, refused := errors.AsType[*Invalid](err); own && err != nil || !own && !refused {
			t.Errorf("own is %v, and the error is %v", own, err)
		}
	}
}
