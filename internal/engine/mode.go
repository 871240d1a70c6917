package engine

import "errors"

// Mode is how far a serving engine has withdrawn.
type Mode int

const (
	// Working takes runs from the queue and sees them through.
	Working Mode = iota
	// HandingOver takes no run, and lets go of each of its own at the first
	// moment when none of its processes lives. Until then a run carries on.
	HandingOver
	// Draining starts no step, and lets go of each run when its attempts have ended.
	Draining
)

var errHandedOver = errors.New("the run was left to another runner")

// SetMode changes the mode, and returns how many runs the engine holds after a fresh look at the queue.
func (e *Engine) SetMode(mode Mode) int {
	held := make(chan int)
	e.post(func() {
		e.mode, e.nextPoll = mode, e.now
		e.poll()
		held <- len(e.runs)
	})
	return <-held
}

func (e *Engine) handOver() {
	if e.mode == Working {
		return
	}
	for _, o := range e.runs {
		if o.isActive() && len(o.attempts) == 0 && (e.mode == Draining || o.scope == nil || !o.scope.HasLeftovers()) {
			e.changeOf(o).Release = true
		}
	}
}
