package store

import (
	"context"
	"fmt"

	"dag_engine/internal/db"
	"dag_engine/internal/run"
)

const (
	actionCancel = "cancel"
	actionKill   = "kill"
)

// Request is what another process wants of a run's owner.
// It stays until the run ends, so a later owner sees it too.
type Request struct {
	Seq    int64
	Run    string
	Cancel run.Cancel
}

// RequestCancel asks the owner of a run, whoever that is or will be, to cancel it.
func (s *Store) RequestCancel(ctx context.Context, id, message string, force bool) error {
	action := actionCancel
	if force {
		action = actionKill
	}
	return s.Write(ctx, func(tx *db.Tx) error {
		var status run.Status
		if err := tx.Query("SELECT status FROM dag_runs WHERE id = $1", id).Scan(&status); err != nil {
			return orNoRun(err, id)
		}
		if status.Ended() {
			return fmt.Errorf("%w (%s)", ErrEnded, status)
		}
		seq, err := nextSeq(tx)
		if err == nil {
			_, err = tx.Exec("INSERT INTO dag_requests (seq, run_id, action, message) VALUES ($1, $2, $3, $4)", seq, id, action, text(message))
		}
		return err
	})
}

func scanRequest(row db.Row) (request Request, err error) {
	var action, message string
	err = row.Scan(&request.Seq, &request.Run, &action, &message)
	request.Cancel = run.Cancel{Message: message, Force: action == actionKill}
	return request, err
}
