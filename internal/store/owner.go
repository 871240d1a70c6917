package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"dag_engine/internal/dag"
	"dag_engine/internal/db"
	"dag_engine/internal/run"
)

// Inbox is what other processes have for an owner.
type Inbox struct {
	Requests []Request
	// Granted holds, for each run that was asked about, the steps that have all their places, and WholeRun.
	Granted map[string][]int
	// Unowned holds the oldest served runs that wait only for a runner.
	Unowned []string
}

// Inbox reads the requests to an owner, the grants of the runs that wait for some, and
// unowned runs: as many as there is room for, and any with requests. With negative room, none.
func (s *Store) Inbox(ctx context.Context, owner string, claiming []string, room int) (inbox Inbox, err error) {
	err = s.Read(ctx, func(tx *db.Tx) (err error) {
		inbox.Requests, err = requests(tx, "(SELECT owner FROM dag_runs WHERE id = run_id) = $1", owner)
		if err != nil {
			return err
		}
		inbox.Granted = make(map[string][]int, len(claiming))
		for _, id := range claiming {
			inbox.Granted[id], err = db.All(tx.Query(`SELECT DISTINCT step FROM dag_claims AS held WHERE run_id = $1 AND granted
				AND NOT EXISTS (SELECT 1 FROM dag_claims WHERE run_id = $1 AND step = held.step AND granted = false)`, id), db.Column[int])
			if err != nil {
				return err
			}
		}
		if room > 0 {
			inbox.Unowned, err = db.All(tx.Query("SELECT id FROM dag_runs WHERE owner = '' AND blocked = 0 AND "+unfinished+
				" ORDER BY number LIMIT $1", room), db.Column[string])
		}
		if room < 0 || err != nil {
			return err
		}
		// A cancel waits neither for a place in a cap nor for a free slot.
		asked, err := db.All(tx.Query(`SELECT DISTINCT run_id FROM dag_requests
			WHERE reply IS NULL AND (SELECT owner FROM dag_runs WHERE id = run_id) = ''`), db.Column[string])
		inbox.Unowned = append(inbox.Unowned, asked...)
		return err
	})
	return inbox, err
}

// UnfinishedByOwner lists the owned runs that have not ended, under their owners.
func (s *Store) UnfinishedByOwner(ctx context.Context) (map[string][]string, error) {
	runs := map[string][]string{}
	err := s.Read(ctx, func(tx *db.Tx) error {
		clear(runs)
		return tx.Query("SELECT owner, id FROM dag_runs WHERE owner > '' AND " + unfinished).Each(func(row db.Row) error {
			var owner, id string
			err := row.Scan(&owner, &id)
			runs[owner] = append(runs[owner], id)
			return err
		})
	})
	return runs, err
}

// FailUnreadable ends an unowned run that cannot be loaded, so that the queue moves on.
func (s *Store) FailUnreadable(ctx context.Context, id string, why error) error {
	return s.Write(ctx, func(tx *db.Tx) error {
		seq, err := nextSeq(tx)
		if err != nil {
			return err
		}
		r := &Record{ID: id, DAG: &dag.DAG{}}
		state := run.State{Outcome: run.Outcome{Status: run.Failed, Reason: run.ReasonStart, Message: text(why.Error())}, FinishedAt: time.Now()}
		err = tx.Query(`UPDATE dag_runs SET seq = $2, status = $3, reason = $4, message = $5, epoch = epoch + 1,
			started_at = coalesce(started_at, $6), finished_at = $6 WHERE id = $1 AND owner = '' AND `+unfinished+" RETURNING dag_name",
			id, seq, string(state.Status), string(state.Reason), state.Message, db.Time(state.FinishedAt)).Scan(&r.DAG.Name)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		var parent *Parent
		if err := tx.Query("SELECT coalesce(parent, 'null') FROM dag_runs WHERE id = $1", id).Scan(db.JSONInto(&parent)); err != nil {
			return err
		}
		if err := closeMail(tx, id, parent, state.Outcome); err != nil {
			return err
		}
		if err := dropClaims(tx, "run_id = $1", id); err != nil {
			return err
		}
		return s.tellObservers(tx, &Change{Record: r, State: state}, true)
	})
}
