package run

import (
	"cmp"
	"container/heap"
	"fmt"
	"maps"
	"slices"
)

// Event is something that happened to a run.
type Event interface{ apply(*Run) }

// Resume is the first event from a new owner. It begins a queued run, or
// carries on where the last owner died. The caller must have made sure that
// the processes of that owner are gone.
type Resume struct{}

// Abandon, in place of Resume, closes the run of a dead owner that nobody takes over.
type Abandon struct {
	// Message, if set, is the run's in place of the usual one.
	Message string
}

// Offer lets up to Slots attempts start.
type Offer struct{ Slots int }

// AttemptEnded reports the result of an attempt in flight.
// One that obeyed a Stop reports Cancelled; the run knows why it asked.
type AttemptEnded struct {
	ID     StepID
	Result Result
}

// Granted answers a Claim: the step has its places.
type Granted struct{ ID StepID }

// Tick says that the Deadline may have come.
type Tick struct{}

// Cancel stops the steps and goes on to the handlers. Force drops the handlers too.
type Cancel struct {
	Message string
	Force   bool
}

var lost = Outcome{Failed, ReasonLost, "the process that owned the run died"}

func (Resume) apply(r *Run) {
	if r.state.Status == Queued {
		r.begin()
	}
	r.loseAttempts()
	r.checkTimeout()
}

func (e Abandon) apply(r *Run) {
	r.bare = true
	r.decide(Outcome{Failed, ReasonLost, cmp.Or(e.Message, lost.Message)})
	r.loseAttempts()
	// Nobody will wait out a delay, so the last failure stands.
	for i := range r.nodes {
		if r.nodes[i].Status == Retrying {
			n := r.change(StepID(i))
			n.Status, n.RetryAt = Failed, never
		}
	}
}

func (e Offer) apply(r *Run) {
	r.checkTimeout()
	for slots := e.Slots; slots > 0 && r.CanStart(); slots-- {
		id := r.ready[0]
		r.ready = r.ready[1:]
		r.start(id)
	}
}

func (e AttemptEnded) apply(r *Run) {
	stopped, ok := r.running[e.ID]
	if !ok {
		return
	}
	delete(r.running, e.ID)
	if e.Result.Status == Cancelled && stopped.Status != "" {
		e.Result.Outcome = stopped
	}
	r.endAttempt(e.ID, e.Result, stopped.Status == "")
	r.reach(e.ID)
}

func (e Granted) apply(r *Run) {
	if r.claiming[e.ID] {
		delete(r.claiming, e.ID)
		r.ready = append(r.ready, e.ID)
	}
}

func (Tick) apply(r *Run) {
	r.checkTimeout()
	for len(r.waiting) > 0 && !r.waiting[0].at.After(r.now) {
		r.enqueue(heap.Pop(&r.waiting).(retry).id)
	}
}

func (e Cancel) apply(r *Run) {
	cancelled := Outcome{Status: Cancelled, Message: cmp.Or(e.Message, "cancelled")}
	r.bare = r.bare || e.Force || r.state.Status == Queued
	switch {
	case r.state.Verdict == "":
		r.decide(cancelled)
	case e.Force:
	case r.state.Verdict == Cancelled || r.phase < closing:
		// Asking twice must not cut short the handlers of the first request.
		return
	}
	r.halt(cancelled)
}

func (r *Run) begin() {
	r.state.Outcome = Outcome{Status: Running}
	if r.state.StartedAt.IsZero() {
		r.state.StartedAt = r.now
	}
	if r.dag.Timeout > 0 {
		r.state.Deadline = r.now.Add(r.dag.Timeout)
	}
}

func (r *Run) loseAttempts() {
	for i := range r.nodes {
		if r.nodes[i].Status == Running {
			r.endAttempt(StepID(i), Result{Outcome: lost}, !r.halted(&r.nodes[i]))
		}
	}
}

func (r *Run) checkTimeout() {
	if r.state.Verdict != "" || r.state.Deadline.IsZero() || r.now.Before(r.state.Deadline) {
		return
	}
	timeout := Outcome{Failed, ReasonTimeout, fmt.Sprintf("the run timed out after %s", r.dag.Timeout)}
	r.decide(timeout)
	r.halt(timeout)
}

// halt stops the attempts in flight, which then end as outcome, and cancels
// what was only waiting for a slot, a place or a delay.
func (r *Run) halt(outcome Outcome) {
	for _, id := range slices.Sorted(maps.Keys(r.running)) {
		if r.running[id].Status == "" {
			r.running[id] = outcome
			r.effects.Stop = append(r.effects.Stop, id)
		}
	}
	for _, waiting := range r.waiting {
		r.ready = append(r.ready, waiting.id)
	}
	for _, id := range append(r.ready, slices.Sorted(maps.Keys(r.claiming))...) {
		r.conclude(id, r.notRun())
		r.reach(id)
	}
	r.ready, r.waiting = nil, nil
	clear(r.claiming)
}
