package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dag_engine/internal/catalog"
	"dag_engine/internal/dag"
	"dag_engine/internal/db"
	"dag_engine/internal/engine"
	"dag_engine/internal/run"
	"dag_engine/internal/store"
)

// MaxBackfill is the most slots that one backfill may span.
const MaxBackfill = 10_000

// ErrCovered refuses the backfill of a slot that has a success or a run under way.
var ErrCovered = errors.New("the slot has a success or a run under way")

// Backfill queues a run for each slot from from to to that has no success and
// none under way, oldest first, and returns their ids. It checks as PastSlots does.
func Backfill(ctx context.Context, desk *engine.Desk, entry catalog.Entry, workDir string, from, to time.Time) ([]string, error) {
	slots, err := PastSlots(entry, from, to)
	if err != nil {
		return nil, err
	}
	ids := []string{}
	for _, slot := range slots {
		request, err := BackfillRequest(entry, workDir, slot)
		if err != nil {
			return ids, err
		}
		if ticket, err := desk.Start(ctx, request); err == nil {
			ids = append(ids, ticket.ID)
		} else if !errors.Is(err, ErrCovered) {
			return ids, err
		}
	}
	return ids, nil
}

// PastSlots lists the slots from from to to, both included, less those yet to
// come. If the DAG cannot be backfilled so, the error is an *engine.Refusal.
func PastSlots(entry catalog.Entry, from, to time.Time) ([]time.Time, error) {
	if entry.DAG == nil {
		return nil, &engine.Refusal{Code: "invalid_definition", Message: entry.Problems.Errors().Error()}
	}
	slots, err := pastSlots(entry.DAG, from, to, time.Now())
	if err != nil {
		return nil, &engine.Refusal{Code: "invalid_arguments", Message: err.Error()}
	}
	return slots, nil
}

func pastSlots(d *dag.DAG, from, to, now time.Time) (slots []time.Time, err error) {
	table := d.Timetable()
	switch {
	case len(table) == 0:
		return nil, fmt.Errorf("%s has no schedule, and so no slots", d.Name)
	case from.After(now):
		return nil, fmt.Errorf("the start, %s, is in the future; only past slots can be backfilled", stamp(from))
	case from.After(to):
		return nil, fmt.Errorf("the start, %s, is after the end, %s", stamp(from), stamp(to))
	}
	if _, err := d.BindParams(nil); err != nil {
		return nil, err
	}
	for slot := table.Next(from.Add(-time.Nanosecond)); !slot.IsZero() && !slot.After(to) && !slot.After(now); slot = table.Next(slot) {
		if len(slots) == MaxBackfill {
			return nil, fmt.Errorf("that is over the limit of %d slots; end this backfill at %s, and do the rest in another", MaxBackfill, stamp(slots[MaxBackfill-1]))
		}
		slots = append(slots, slot)
	}
	return slots, nil
}

// BackfillRequest asks for the run of one past slot. Starting it may fail with ErrCovered.
func BackfillRequest(entry catalog.Entry, workDir string, slot time.Time) (engine.Request, error) {
	request, err := slotRequest(entry, workDir, run.Backfill, slot)
	request.Queue = true
	request.Admit = func(tx *db.Tx, _ string) (*run.Outcome, error) {
		if covered, err := store.SlotCovered(tx, entry.Name, slot); err != nil {
			return nil, err
		} else if covered {
			return nil, ErrCovered
		}
		// A scheduler that has yet to catch up must not run the slot again.
		stored, err := store.ScheduleOf(tx, entry.Name)
		if err != nil || stored.Through.IsZero() || !slot.After(stored.Through) {
			return nil, err
		}
		stored.Fired = fired(stored.Fired).with(entry.DAG.Timetable(), slot)
		return nil, stored.Save(tx)
	}
	return request, err
}
