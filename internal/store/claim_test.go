package store_test

import (
	"errors"
	"slices"

	"dag_engine/internal/db"
	"dag_engine/internal/run"
	"dag_engine/internal/store"
)

func testClaims(f fixture) {
	var runs []*driven
	for _, size := range []int{2, 2, 2, 1, 0} {
		record := f.record("etl", twoSteps)
		record.Owner, record.Served = "", true
		_, err := f.Create(f.Context(), record, []store.Cap{{Name: "cap", Size: size}}, nil, nil)
		f.check(err)
		runs = append(runs, &driven{f, record, run.Load(record.DAG, record.Snapshot)})
	}
	runnable := func() (positions []int) {
		inbox, err := f.Inbox(f.Context(), "runner", nil, 9)
		f.check(err)
		for _, id := range inbox.Unowned {
			positions = append(positions, slices.IndexFunc(runs, func(d *driven) bool { return d.ID == id }))
		}
		return positions
	}
	f.equal("at first", runnable(), []int{0, 1, 4})
	for _, next := range []struct {
		ends int
		want []int
	}{{1, []int{0, 2, 4}}, {0, []int{2, 4}}, {2, []int{3, 4}}} {
		f.commit(runs[next.ends].change(run.Cancel{}))
		f.equal("after an end", runnable(), next.want)
	}

	d := runs[3]
	granted := func(claims ...store.Claim) []int {
		change := d.change()
		change.Claims = claims
		f.commit(change)
		inbox, err := f.Inbox(f.Context(), "runner", []string{d.ID}, 0)
		f.check(err)
		return slices.Sorted(slices.Values(inbox.Granted[d.ID]))
	}
	single, wide := store.Cap{Name: "single", Size: 1}, store.Cap{Name: "wide", Size: 5}
	f.equal("two steps for one place", granted(store.Claim{Step: 0, Caps: []store.Cap{single}},
		store.Claim{Step: 1, Caps: []store.Cap{wide, single}}), []int{store.WholeRun, 0})
	f.equal("after a release", granted(store.Claim{Step: 0}), []int{store.WholeRun, 1})
}

func testAdmission(f fixture) {
	refused, skipped := f.record("etl", twoSteps), f.record("etl", twoSteps)
	var seen []run.Status
	f.Observe(func(_ *db.Tx, change *store.Change, statusChanged bool) error {
		if statusChanged {
			seen = append(seen, change.State.Status)
		}
		return nil
	})
	no := errors.New("no")
	_, err := f.Create(f.Context(), refused, nil, func(*db.Tx, string) (*run.Outcome, error) { return nil, no }, nil)
	f.equal("error", err, no)
	_, err = f.Create(f.Context(), skipped, []store.Cap{{Name: "cap", Size: 1}}, func(*db.Tx, string) (*run.Outcome, error) {
		return &run.Outcome{Status: run.Skipped, Reason: run.ReasonOverlap}, nil
	}, nil)
	f.check(err)

	list, err := f.Runs(f.Context(), store.Filter{})
	f.check(err)
	f.equal("runs", []any{len(list.Runs), list.Runs[0].Reason, *list.Runs[0].StartedAt}, []any{1, "overlap", noon})
	f.check(f.Read(f.Context(), func(tx *db.Tx) error {
		used, err := store.InUse(tx, "cap")
		f.equal("the cap is in use", used, false)
		return err
	}))

	d := f.start(f.record("etl", twoSteps))
	f.commit(d.change(run.Resume{}, offer))
	f.commit(d.change(ended(0, run.Success)))
	f.equal("observed", seen, []run.Status{run.Skipped, run.Queued, run.Running})
}
