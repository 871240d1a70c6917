package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"dag_engine/internal/dag"
	"dag_engine/internal/db"
	"dag_engine/internal/run"
)

// Record is all that an owner needs to carry a run on.
type Record struct {
	ID  string
	DAG *dag.DAG
	// File is where the definition came from, and Dir where the run was started.
	File, Dir string
	// Params holds the value of every declared parameter.
	Params  map[string]string
	Trigger run.Trigger
	Key     string
	// ScheduledFor is the slot, if a schedule started the run.
	ScheduledFor time.Time
	CreatedAt    time.Time
	Warnings     []string

	Owner string
	// Epoch rises with each takeover, and every write of an owner depends on it.
	Epoch int64
	// Seq is the number of the last change.
	Seq int64

	run.Snapshot
}

// Earlier is the run that already has a key.
type Earlier struct {
	ID string
	// Same is true if it was started with the same definition, params and selection of steps.
	Same bool
}

// Create stores a new run, unless there is an earlier one with its key.
func (s *Store) Create(ctx context.Context, r *Record) (earlier *Earlier, err error) {
	definition, err := encode(r.DAG)
	if err != nil {
		return nil, err
	}
	params := db.Map(r.Params)
	fingerprint := fingerprint(definition.hash, params, r.Steps)
	err = s.Write(ctx, func(tx *db.Tx) (err error) {
		if earlier, err = findKey(tx, r.Key, fingerprint); earlier != nil || err != nil {
			return err
		}
		if r.Seq, err = nextSeq(tx); err != nil {
			return err
		}
		if err := definition.save(tx); err != nil {
			return err
		}
		_, err = tx.Exec(`INSERT INTO dag_runs (number, seq, id, dag_name, status, trigger, key, fingerprint,
				definition, file, dir, params, warnings, scheduled_for, created_at, owner, epoch)
			VALUES ($1, $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)`,
			r.Seq, r.ID, r.DAG.Name, string(r.State.Status), string(r.Trigger), nullIfEmpty(r.Key), fingerprint,
			definition.hash, r.File, r.Dir, params, db.List(r.Warnings), db.Time(r.ScheduledFor), db.Time(r.CreatedAt),
			r.Owner, r.Epoch)
		if err != nil {
			return err
		}
		return saveSteps(tx, r.ID, r.Seq, r.Steps)
	})
	return earlier, err
}

func findKey(tx *db.Tx, key, fingerprint string) (*Earlier, error) {
	if key == "" {
		return nil, nil
	}
	var earlier Earlier
	err := tx.Query("SELECT id, fingerprint = $2 FROM dag_runs WHERE key = $1", key, fingerprint).Scan(&earlier.ID, &earlier.Same)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return &earlier, err
}

func fingerprint(definitionHash, params string, steps []run.Step) string {
	data := []byte(definitionHash + params)
	for _, step := range steps {
		if step.Reason == run.ReasonExcluded {
			data = fmt.Appendf(data, " %d", step.Number)
		}
	}
	return hash(data)
}

// Load reads a run as its next owner needs it.
func (s *Store) Load(ctx context.Context, id string) (*Record, error) {
	r := &Record{ID: id}
	err := s.Read(ctx, func(tx *db.Tx) (err error) {
		if r.DAG, r.File, err = loadDefinition(tx, id); err != nil {
			return err
		}
		state := &r.State
		err = tx.Query(`SELECT dir, params, trigger, coalesce(key, ''), scheduled_for, created_at, warnings, owner, epoch, seq,
				status, reason, message, verdict, tolerated_failures, started_at, finished_at, deadline
			FROM dag_runs WHERE id = $1`, id).Scan(
			&r.Dir, db.JSONInto(&r.Params), &r.Trigger, &r.Key, db.TimeInto(&r.ScheduledFor), db.TimeInto(&r.CreatedAt),
			db.JSONInto(&r.Warnings), &r.Owner, &r.Epoch, &r.Seq,
			&state.Status, &state.Reason, &state.Message, &state.Verdict, &state.ToleratedFailures,
			db.TimeInto(&state.StartedAt), db.TimeInto(&state.FinishedAt), db.TimeInto(&state.Deadline))
		if err != nil {
			return err
		}
		r.Steps, err = db.All(tx.Query(`SELECT number, name, handler, status, reason, message, exit_code, output,
				cleared, attempts, retries, started_at, finished_at, retry_at
			FROM dag_step_results WHERE run_id = $1 ORDER BY number`, id), scanStoredStep)
		return err
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func scanStoredStep(row db.Row) (s run.Step, err error) {
	err = row.Scan(&s.Number, &s.Name, &s.Handler, &s.Status, &s.Reason, &s.Message, &s.ExitCode, &s.Output,
		&s.Cleared, &s.Attempts, &s.Retries, db.TimeInto(&s.StartedAt), db.TimeInto(&s.FinishedAt), db.TimeInto(&s.RetryAt))
	return s, err
}

// Definition returns the DAG that a run uses, and the file that it came from.
func (s *Store) Definition(ctx context.Context, id string) (d *dag.DAG, file string, err error) {
	err = s.Read(ctx, func(tx *db.Tx) (err error) {
		d, file, err = loadDefinition(tx, id)
		return err
	})
	return d, file, err
}

func loadDefinition(tx *db.Tx, id string) (d *dag.DAG, file string, err error) {
	var body []byte
	err = tx.Query("SELECT body, file FROM dag_runs JOIN dag_definitions ON hash = definition WHERE id = $1", id).Scan(&body, &file)
	if err != nil {
		return nil, "", orNoRun(err, id)
	}
	d, err = dag.Decode(body)
	return d, file, err
}

// UnfinishedByOwner lists the runs that have not ended, oldest first, under their owners.
func (s *Store) UnfinishedByOwner(ctx context.Context) (map[string][]string, error) {
	runs := map[string][]string{}
	err := s.Read(ctx, func(tx *db.Tx) error {
		clear(runs)
		return tx.Query("SELECT owner, id FROM dag_runs WHERE " + unfinished).Each(func(row db.Row) error {
			var owner, id string
			err := row.Scan(&owner, &id)
			runs[owner] = append(runs[owner], id)
			return err
		})
	})
	for _, ids := range runs {
		slices.Sort(ids)
	}
	return runs, err
}

// definition is a DAG as it is stored: once for each content.
type definition struct{ hash, body string }

func encode(d *dag.DAG) (definition, error) {
	body, err := d.Encode()
	return definition{hash(body), string(body)}, err
}

func (d definition) save(tx *db.Tx) error {
	_, err := tx.Exec("INSERT INTO dag_definitions (hash, body) VALUES ($1, $2) ON CONFLICT DO NOTHING", d.hash, d.body)
	return err
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

func orNoRun(err error, id string) error {
	if errors.Is(err, sql.ErrNoRows) {
		return fmt.Errorf("%w: %s", ErrNoRun, id)
	}
	return err
}
