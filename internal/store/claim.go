package store

import (
	"database/sql"
	"errors"
	"math"

	"dag_engine/internal/db"
)

// Caps that span runs are queues of claims. A claim is granted once fewer
// claims are ahead of it than its cap's size. All claims of one step or run
// join their queues together, so none can wait for one that waits for it.

// Cap is a named limit. A Size of zero never waits, but still counts against those behind it.
type Cap struct {
	Name string
	Size int
}

// RunsOf is the name of the cap in which every unfinished run of a DAG has a place.
func RunsOf(dagName string) string { return "runs of " + dagName }

// WholeRun is the Step of a claim that the run itself makes.
const WholeRun = -1

// Claim replaces what a step, by number, holds or waits for. With no Caps it only gives up.
type Claim struct {
	Step int
	Caps []Cap
}

// InUse reports whether anything holds or waits for a place in a cap.
func InUse(tx *db.Tx, capName string) (used bool, err error) {
	err = tx.Query("SELECT EXISTS (SELECT 1 FROM dag_claims WHERE name = $1)", capName).Scan(&used)
	return used, err
}

func (c *Change) saveClaims(tx *db.Tx) error {
	id := c.Record.ID
	if c.State.Status.Ended() {
		return dropClaims(tx, "run_id = $1", id)
	}
	// Under a new owner the steps ask afresh, but for those whose attempts go on.
	const idle = `run_id = $1 AND step >= 0 AND NOT EXISTS (SELECT 1 FROM dag_step_results
		WHERE run_id = $1 AND number = step AND status IN ('running', 'waiting'))`
	if c.Take {
		if err := dropClaims(tx, idle, id); err != nil {
			return err
		}
	}
	for _, claim := range c.Claims {
		if err := dropClaims(tx, "run_id = $1 AND step = $2", id, claim.Step); err != nil {
			return err
		}
		waits, err := addClaims(tx, id, claim)
		if err == nil && claim.Step == WholeRun {
			err = c.block(tx, waits)
		}
		if err != nil {
			return err
		}
	}
	if c.Release {
		return dropClaims(tx, idle, id)
	}
	return nil
}

// addClaims returns the names of the caps in which the claim has to wait.
func addClaims(tx *db.Tx, runID string, claim Claim) (waits []string, err error) {
	for _, limit := range claim.Caps {
		granted, err := hasRoom(tx, limit, math.MaxInt64)
		if err != nil {
			return nil, err
		}
		if !granted {
			waits = append(waits, limit.Name)
		}
		_, err = tx.Exec("INSERT INTO dag_claims (run_id, step, name, size, granted) VALUES ($1, $2, $3, $4, $5)",
			runID, claim.Step, limit.Name, limit.Size, granted)
		if err != nil {
			return nil, err
		}
	}
	return waits, nil
}

func (c *Change) block(tx *db.Tx, waits []string) error {
	c.Record.Blocked = len(waits) > 0
	var message string
	if c.Record.Blocked {
		message = "waiting for a place among the " + waits[0]
	}
	_, err := tx.Exec("UPDATE dag_runs SET blocked = $2, message = $3 WHERE id = $1 AND (blocked > 0 OR $2 > 0)", c.Record.ID, len(waits), message)
	return err
}

// hasRoom looks at no more claims than the cap's size, however long the queue.
func hasRoom(tx *db.Tx, limit Cap, ticket int64) (bool, error) {
	if limit.Size == 0 {
		return true, nil
	}
	var ahead int
	err := tx.Query("SELECT count(*) FROM (SELECT 1 FROM dag_claims WHERE name = $1 AND ticket < $2 LIMIT $3) AS ahead",
		limit.Name, ticket, limit.Size).Scan(&ahead)
	return ahead < limit.Size, err
}

// dropClaims deletes the claims that meet a condition, and passes their places on.
func dropClaims(tx *db.Tx, condition string, args ...any) error {
	names, err := db.All(tx.Query("DELETE FROM dag_claims WHERE "+condition+" RETURNING name", args...), db.Column[string])
	done := map[string]bool{}
	for _, name := range names {
		for more := !done[name]; more && err == nil; {
			more, err = grantNext(tx, name)
		}
		done[name] = true
	}
	return err
}

func grantNext(tx *db.Tx, name string) (bool, error) {
	var ticket int64
	var runID string
	var step int
	limit := Cap{Name: name}
	err := tx.Query("SELECT ticket, run_id, step, size FROM dag_claims WHERE name = $1 AND NOT granted ORDER BY ticket LIMIT 1", name).
		Scan(&ticket, &runID, &step, &limit.Size)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if room, err := hasRoom(tx, limit, ticket); !room || err != nil {
		return false, err
	}
	if _, err = tx.Exec("UPDATE dag_claims SET granted = true WHERE ticket = $1", ticket); err == nil && step == WholeRun {
		_, err = tx.Exec("UPDATE dag_runs SET blocked = blocked - 1 WHERE id = $1", runID)
	}
	return true, err
}
