package store

import (
	"context"
	"errors"

	"dag_engine/internal/db"
	"dag_engine/internal/run"
)

// Change is what an owner has to record about one run. Writing it twice does
// no harm, so a commit whose outcome is unknown can be repeated.
type Change struct {
	Run      string
	Epoch    int64
	State    run.State
	Warnings []string
	// Steps and Attempts are in the order of their effects.
	Steps    []run.Step
	Attempts []run.Step
	Logs     []LogChunk
}

// Commit records the changes in one transaction. It leaves out, and returns the
// positions of, those whose runs the caller no longer owns. It gives up on a busy database within a
// second or so, to be called again.
func (s *Store) Commit(changes []*Change) (disowned []int, err error) {
	err = s.TryWrite(func(tx *db.Tx) error {
		seq, err := nextSeq(tx)
		if err != nil {
			return err
		}
		for i, change := range changes {
			if err := change.save(tx, seq); errors.Is(err, ErrDisowned) {
				disowned = append(disowned, i)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	return disowned, err
}

// TakeOver makes r.Owner the owner of a loaded run, and records its first
// change. With redefine, r.DAG and r.Params replace the stored ones. Of several
// that loaded the run at one epoch one succeeds; the others get ErrDisowned.
func (s *Store) TakeOver(ctx context.Context, r *Record, change Change, redefine bool) error {
	change.Run, change.Epoch = r.ID, r.Epoch+1
	var seq int64
	err := s.Write(ctx, func(tx *db.Tx) (err error) {
		if seq, err = nextSeq(tx); err != nil {
			return err
		}
		// If another was first this changes nothing, and the epoch alone would not show it.
		taken, err := tx.Exec("UPDATE dag_runs SET owner = $3, epoch = epoch + 1 WHERE id = $1 AND epoch = $2", r.ID, r.Epoch, r.Owner)
		if err != nil {
			return err
		} else if taken == 0 {
			return ErrDisowned
		}
		if redefine {
			if err := saveNewDefinition(tx, r); err != nil {
				return err
			}
		}
		return change.save(tx, seq)
	})
	if err == nil {
		r.Epoch, r.Seq = change.Epoch, seq
	}
	return err
}

// saveNewDefinition takes every step's place away. The change that follows gives it back to those that remain.
func saveNewDefinition(tx *db.Tx, r *Record) error {
	definition, err := encode(r.DAG)
	if err != nil {
		return err
	}
	if err := definition.save(tx); err != nil {
		return err
	}
	if _, err := tx.Exec("UPDATE dag_runs SET definition = $2, params = $3 WHERE id = $1", r.ID, definition.hash, db.Map(r.Params)); err != nil {
		return err
	}
	_, err = tx.Exec("UPDATE dag_step_results SET place = NULL WHERE run_id = $1", r.ID)
	return err
}

func (c *Change) save(tx *db.Tx, seq int64) error {
	if err := c.saveState(tx, seq); err != nil {
		return err
	}
	if err := saveSteps(tx, c.Run, seq, c.Steps); err != nil {
		return err
	}
	for i := range c.Attempts {
		a := &c.Attempts[i]
		_, err := tx.Exec(`INSERT INTO dag_attempts (run_id, step, attempt, status, reason, message, exit_code, started_at, finished_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING`,
			c.Run, a.Number, a.Attempts, string(a.Status), string(a.Reason), text(a.Message), a.ExitCode,
			db.Time(a.StartedAt), db.Time(a.FinishedAt))
		if err != nil {
			return err
		}
	}
	for _, chunk := range c.Logs {
		if err := chunk.save(tx, seq); err != nil {
			return err
		}
	}
	if c.State.Status.Ended() {
		_, err := tx.Exec("DELETE FROM dag_requests WHERE run_id = $1", c.Run)
		return err
	}
	return nil
}

func (c *Change) saveState(tx *db.Tx, seq int64) error {
	s := &c.State
	owned, err := tx.Exec(`UPDATE dag_runs SET seq = $3, reason = $4, message = $5, verdict = $6, tolerated_failures = $7,
			started_at = $8, finished_at = $9, deadline = $10, warnings = $11
		WHERE id = $1 AND epoch = $2`,
		c.Run, c.Epoch, seq, string(s.Reason), text(s.Message), string(s.Verdict), s.ToleratedFailures,
		db.Time(s.StartedAt), db.Time(s.FinishedAt), db.Time(s.Deadline), db.List(c.Warnings))
	if err != nil {
		return err
	} else if owned == 0 {
		return ErrDisowned
	}
	// Apart, because setting an indexed column rewrites its indexes even when it stays the same.
	_, err = tx.Exec("UPDATE dag_runs SET status = $2 WHERE id = $1 AND status <> $2", c.Run, string(s.Status))
	return err
}

func saveSteps(tx *db.Tx, runID string, seq int64, steps []run.Step) error {
	for i := range steps {
		s := &steps[i]
		var output any
		if s.Output != nil {
			output = append([]byte{}, *s.Output...)
		}
		_, err := tx.Exec(`INSERT INTO dag_step_results AS old (run_id, number, name, handler, place, step_id, depends, status,
				reason, message, exit_code, output, cleared, attempts, retries, started_at, finished_at, retry_at, seq)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)
			ON CONFLICT (run_id, number) DO UPDATE SET place = $5, step_id = $6, depends = $7, status = $8,
				reason = $9, message = $10, exit_code = $11, output = $12, cleared = $13, attempts = $14, retries = $15,
				started_at = $16, finished_at = $17, retry_at = $18, seq = $19,
				stdout_bytes = CASE WHEN old.attempts = $14 THEN old.stdout_bytes ELSE 0 END,
				stderr_bytes = CASE WHEN old.attempts = $14 THEN old.stderr_bytes ELSE 0 END`,
			runID, s.Number, s.Name, s.Handler, int(s.ID), s.Spec.ID, db.List(s.Spec.Depends), string(s.Status),
			string(s.Reason), text(s.Message), s.ExitCode, output, s.Cleared, s.Attempts, s.Retries,
			db.Time(s.StartedAt), db.Time(s.FinishedAt), db.Time(s.RetryAt), seq)
		if err != nil {
			return err
		}
	}
	return nil
}
