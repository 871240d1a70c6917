package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// RunRequest asks for a run.
type RunRequest struct {
	Params Params `json:"params,omitempty"`
	// Key makes the request idempotent.
	Key string `json:"key,omitempty"`
	// Only selects steps, and From steps with their descendants.
	Only []string `json:"only,omitempty"`
	From []string `json:"from,omitempty"`
	// NoCache runs the steps that have cache even if nothing has changed.
	NoCache bool `json:"no_cache,omitempty"`
}

// Params holds the values that a caller sets.
type Params map[string]string

// UnmarshalJSON also takes numbers and booleans, as they are written.
func (p *Params) UnmarshalJSON(data []byte) error {
	var values map[string]json.RawMessage
	if json.Unmarshal(data, &values) != nil {
		return errors.New(`params must be an object, as in {"DAY": "2026-01-31"}`)
	}
	*p = make(Params, len(values))
	for name, value := range values {
		text := string(value)
		switch value[0] {
		case '{', '[', 'n':
			return fmt.Errorf("param %q must be text, a number or a boolean", name)
		case '"':
			if err := json.Unmarshal(value, &text); err != nil {
				return err
			}
		}
		(*p)[name] = text
	}
	return nil
}

// Accepted says that a request about a run is on record.
type Accepted struct {
	DAG   string `json:"dag"`
	RunID string `json:"run_id"`
	// Status is always "accepted".
	Status string `json:"status"`
	// Reused is true if the request's key gave an earlier run.
	Reused bool `json:"reused,omitempty"`
	// Warning is something that the caller may not expect.
	Warning string `json:"warning,omitempty"`
}

// CancelRequest says how a run is to stop.
type CancelRequest struct {
	// Force kills the steps at once and skips the handlers.
	Force bool `json:"force,omitempty"`
}

// RetryRequest says what a retry runs again.
type RetryRequest struct {
	// Steps run again with their descendants. With none, all that did not finish do.
	Steps []string `json:"steps,omitempty"`
	// Latest uses the DAG's file as it is now.
	Latest bool `json:"latest,omitempty"`
}

// DecisionRequest goes with an approval or a rejection.
type DecisionRequest struct {
	Note string `json:"note,omitempty"`
}

// BackfillRequest asks for a run of each slot in a period, both ends included.
type BackfillRequest struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// DryRun queues nothing, and asks for the slots that would run.
	DryRun bool `json:"dry_run,omitempty"`
}

// Backfilled lists the runs that a backfill queued, oldest slot first.
type Backfilled struct {
	DAG    string   `json:"dag"`
	RunIDs []string `json:"run_ids"`
	// Slots answers a dry run.
	Slots []time.Time `json:"slots,omitzero"`
}
