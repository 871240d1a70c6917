package run

import (
	"container/heap"
	"time"
)

var never time.Time

// Earliest returns the sooner of two deadlines, taking the zero time for never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// timers is a heap of steps that wait for a time, soonest first.
type timers []timer

type timer struct {
	at time.Time
	id StepID
}

func (q *timers) add(at time.Time, id StepID) { heap.Push(q, timer{at, id}) }

func (q timers) next() time.Time {
	if len(q) == 0 {
		return never
	}
	return q[0].at
}

// takeDue removes the steps whose time has come.
func (q *timers) takeDue(now time.Time) (due []StepID) {
	for len(*q) > 0 && !q.next().After(now) {
		due = append(due, heap.Pop(q).(timer).id)
	}
	return due
}

func (q timers) Len() int           { return len(q) }
func (q timers) Less(i, j int) bool { return q[i].at.Before(q[j].at) }
func (q timers) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *timers) Push(x any)        { *q = append(*q, x.(timer)) }

func (q *timers) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
