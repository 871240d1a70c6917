// Package run is the state machine of one run: (state, event, now) -> effects.
//
// It is pure. It reads no clock and touches no file, process or database; a
// wait comes out as a deadline. An event costs time in proportion to the steps
// that it affects.
package run

import (
	"time"

	"dag_engine/internal/dag"
)

// Run is a run in its owner's memory. All that it holds beyond a Snapshot is
// worked out again by walking the stored steps in order, so a new run, a
// resumed one and a reopened one take the same path.
type Run struct {
	dag   *dag.DAG
	state State
	nodes []node
	hooks map[dag.Hook]StepID

	phase phase
	// open counts the nodes of this phase that have not settled.
	open int
	// barred, if set, is the outcome of every step that has yet to run.
	barred *Outcome
	// bare drops the handlers that have not started.
	bare bool

	ready   []StepID
	waiting retryQueue
	// claiming holds the steps that wait for a Granted.
	claiming map[StepID]bool
	// running holds each attempt in flight, with what it ends as if told to stop.
	running map[StepID]Outcome
	outputs Outputs

	// These last for one event.
	now     time.Time
	reached []StepID
	changed []StepID
	effects Effects
}

// node is a step with what the walk has learnt about it.
type node struct {
	Step
	// unmet counts the dependencies that have not settled.
	unmet int
	// depth is the length of the longest path from a step with no dependencies.
	depth int
	// obstacle is the worst that a dependency has put in the way.
	obstacle obstacle
	// inherited holds the outputs that dependencies have passed down.
	inherited []Outputs
	// claimed is true from a Claim until its release.
	claimed bool
	changed bool
}

// Effects is what an event decided. Steps, Attempts and the run's State are to
// be committed first; only then may the attempts in Start be started.
type Effects struct {
	// Steps holds each step that changed.
	Steps []Step
	// Attempts holds a step as each of its attempts ended.
	Attempts []Step
	Start    []Launch
	// Stop names attempts in flight that are to end. Each still reports an AttemptEnded.
	Stop []StepID
	// Claims is in order, since a step can give up its places and ask again in one event.
	Claims []Claim
}

// Claim asks for a step's places in the caps that it shares with other runs, or gives them up.
type Claim struct {
	Step    Step
	Release bool
}

// Launch is an attempt to start.
type Launch struct {
	Step Step
	// Outputs are those of the step's ancestors or, for a handler, of all steps.
	Outputs Outputs
	// RunStatus and FailedSteps are set for handlers.
	RunStatus   Status
	FailedSteps []string
}

// Load brings back a run of d. It decides nothing until it is given Resume,
// Abandon or Reopen. Stored steps are matched to the definition by name.
func Load(d *dag.DAG, stored Snapshot) *Run {
	r := &Run{
		dag:      d,
		state:    stored.State,
		nodes:    make([]node, 0, len(d.Steps)+len(d.Handlers)+1),
		hooks:    map[dag.Hook]StepID{},
		running:  map[StepID]Outcome{},
		outputs:  Outputs{},
		claiming: map[StepID]bool{},
	}
	for i := range d.Steps {
		r.add(&d.Steps[i], false)
	}
	if len(d.Preconditions) > 0 {
		r.hooks[Gate] = r.add(&dag.Step{Name: Gate, ID: Gate, Preconditions: d.Preconditions}, true)
	}
	for _, hook := range dag.Hooks {
		if spec := d.Handlers[hook]; spec != nil {
			r.hooks[hook] = r.add(spec, true)
		}
	}
	r.restore(stored.Steps)
	return r
}

const unnumbered = -1

func (r *Run) add(spec *dag.Step, handler bool) StepID {
	id := StepID(len(r.nodes))
	step := Step{Number: unnumbered, Name: spec.Name, Handler: handler, ID: id, Spec: spec}
	step.Status = Pending
	r.nodes = append(r.nodes, node{Step: step, unmet: len(spec.Depends)})
	return id
}

func (r *Run) restore(steps []Step) {
	next := 0
	for _, step := range steps {
		next = max(next, step.Number+1)
		if id, ok := r.locate(step); ok {
			step.ID, step.Spec = id, r.nodes[id].Spec
			r.nodes[id].Step = step
		}
	}
	for i := range r.nodes {
		if n := &r.nodes[i]; n.Number == unnumbered {
			n.Number = next
			next++
		}
	}
}

func (r *Run) locate(step Step) (StepID, bool) {
	if step.Handler {
		id, ok := r.hooks[dag.Hook(step.Name)]
		return id, ok
	}
	i, ok := r.dag.Index(step.Name)
	return StepID(i), ok
}

// State returns the run's own stored state.
func (r *Run) State() State { return r.state }

// Snapshot returns the whole of the run's stored state.
func (r *Run) Snapshot() Snapshot {
	steps := make([]Step, len(r.nodes))
	for i := range r.nodes {
		steps[i] = r.nodes[i].Step
	}
	return Snapshot{r.state, steps}
}

// CanStart reports whether an Offer would start something.
func (r *Run) CanStart() bool {
	limit := r.dag.MaxActiveSteps
	return len(r.ready) > 0 && (limit == 0 || len(r.running) < limit)
}

// Deadline returns when the run next needs a Tick, or the zero time.
func (r *Run) Deadline() time.Time {
	var due time.Time
	if r.state.Verdict == "" {
		due = r.state.Deadline
	}
	if len(r.waiting) > 0 && (due.IsZero() || r.waiting[0].at.Before(due)) {
		due = r.waiting[0].at
	}
	return due
}

// Apply moves the run on by one event. A run that has ended ignores them all.
func (r *Run) Apply(event Event, now time.Time) Effects {
	if r.state.Status.Ended() {
		return Effects{}
	}
	r.now = now
	event.apply(r)
	r.advance()

	effects := r.effects
	effects.Steps, r.effects = r.takeChanged(), Effects{}
	return effects
}

func (r *Run) takeChanged() (steps []Step) {
	for _, id := range r.changed {
		r.nodes[id].changed = false
		steps = append(steps, r.nodes[id].Step)
	}
	r.changed = r.changed[:0]
	return steps
}

// change returns a node that is about to be altered, and so stored.
func (r *Run) change(id StepID) *node {
	n := &r.nodes[id]
	if !n.changed {
		n.changed = true
		r.changed = append(r.changed, id)
	}
	return n
}

// steps returns the nodes that are not handlers.
func (r *Run) steps() []node { return r.nodes[:len(r.dag.Steps)] }
