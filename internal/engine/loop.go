package engine

import (
	"time"

	"dag_engine/internal/run"
)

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

	// nextRecommit is when the runs whose commits failed are tried again.
	nextRecommit time.Time
	// complaint is the last cause that Trouble was told.
	complaint string
	mode      Mode
	closing   bool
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
	for e.mode != Draining && len(e.hungry) > 0 && e.inFlight < e.options.MaxSteps {
		o := e.hungry[0]
		e.hungry, o.hungry = e.hungry[1:], false
		e.apply(o, run.Offer{Slots: 1})
	}
}
