package engine

import (
	"errors"
	"fmt"
	"time"

	"dag_engine/internal/db"
	"dag_engine/internal/run"
	"dag_engine/internal/store"
)

// commitPatience is how long results are kept, with nothing running, for a database
// that fails. For one that is only busy, and in a runner, they are kept for good.
const commitPatience = 10 * time.Second

// loop is the state that only the loop's goroutine touches.
type loop struct {
	runs map[string]*owned
	// hungry holds the runs that have a step ready, in the order of their turns.
	hungry []*owned
	// claiming holds the runs that wait for a place in a cap, by id.
	claiming map[string]*owned
	// unsaved holds the runs that have something to commit.
	unsaved []*owned
	// inFlight counts the slots in use.
	inFlight int
	now      time.Time
	// nextDeadline is no later than the earliest deadline of any run.
	nextDeadline time.Time
	nextPoll     time.Time

	trouble      error
	troubleSince time.Time
	mode         Mode
	closing      bool
}

// run takes all the events that are waiting, commits their effects in one
// transaction, and only then starts processes. So the end of one step and the
// start of the next share a commit, and the busier it is the more each holds.
func (e *Engine) run() {
	defer close(e.stopped)
	timer := time.NewTimer(pollInterval)
	defer timer.Stop()
	var armed time.Time
	for !e.closing || len(e.runs) > 0 {
		if due := run.Earliest(e.nextDeadline, e.nextPoll); !due.IsZero() && !due.Equal(armed) {
			timer.Reset(time.Until(due))
			armed = due
		}
		select {
		case <-e.wake:
		case <-timer.C:
			armed = time.Time{}
		}
		mail := e.takeMail()
		e.now = time.Now()
		for _, fn := range mail {
			fn()
		}
		e.tick()
		e.poll()
		e.handOver()
		e.offerSlots()
		e.commit()
	}
}

func (e *Engine) isDue(t time.Time) bool { return !t.IsZero() && !t.After(e.now) }

func (e *Engine) tick() {
	if !e.isDue(e.nextDeadline) {
		return
	}
	e.nextDeadline = time.Time{}
	for _, o := range e.runs {
		if !o.isActive() {
			continue
		}
		if e.isDue(o.run.Deadline()) {
			e.apply(o, run.Tick{})
		}
		e.nextDeadline = run.Earliest(e.nextDeadline, o.run.Deadline())
	}
}

// offerSlots lets the runs take turns, one attempt at a time, so that a wide one starves no other.
func (e *Engine) offerSlots() {
	for e.trouble == nil && e.mode != Draining && len(e.hungry) > 0 && e.inFlight < e.options.MaxSteps {
		o := e.hungry[0]
		e.hungry, o.hungry = e.hungry[1:], false
		e.apply(o, run.Offer{Slots: 1})
	}
}

func (e *Engine) commit() {
	batch := e.unsaved[:0]
	var changes []*store.Change
	var freed, mailed bool
	for _, o := range e.unsaved {
		if o.err == nil {
			o.change.State = o.run.State()
			batch, changes = append(batch, o), append(changes, &o.change)
			freed = freed || len(o.change.Claims) > 0 || o.change.State.Status.Ended()
			mailed = mailed || len(o.change.Requests) > 0 || o.change.Record.Parent != nil && o.change.State.Status.Ended()
			o.leaving = o.change.Release
		}
	}
	if e.unsaved = batch; len(batch) == 0 {
		return
	}
	disowned, err := e.desk.Store.Commit(changes)
	if err != nil {
		e.commitFailed(err)
		return
	}
	if e.trouble != nil {
		e.trouble = nil
		e.post(func() {}) // slots were held back
	}
	e.unsaved = nil
	for _, i := range disowned {
		e.giveUp(batch[i], store.ErrDisowned)
	}
	for _, o := range batch {
		e.committed(o)
	}
	if mailed || freed && (e.options.Serve || len(e.claiming) > 0) {
		e.nextPoll = e.now // a request, or a place in a cap, may have come to one of ours
	}
	e.options.Committed()
}

// commitFailed leaves the changes waiting, and with them the attempts that they would start.
func (e *Engine) commitFailed(err error) {
	if e.trouble == nil || e.trouble.Error() != err.Error() {
		e.options.Trouble(fmt.Errorf("%w (no step starts until results can be recorded)", err))
		e.troubleSince = e.now
	}
	e.trouble = err
	exhausted := !e.options.Serve && !errors.Is(err, db.ErrBusy) && e.now.Sub(e.troubleSince) > commitPatience
	for _, o := range e.unsaved {
		if o.live() == 0 && (exhausted || o.forced && !e.options.Serve) {
			e.giveUp(o, fmt.Errorf("the run could not be recorded: %w", err))
		}
	}
}
