package dag

import "slices"

// Stages groups the steps, by position, into those that can start together:
// the first stage depends on nothing, and each other on the one before it.
// A stage is in file order.
func (d *DAG) Stages() [][]int {
	unmet := make([]int, len(d.Steps))
	var ready []int
	for i := range d.Steps {
		if unmet[i] = len(d.Steps[i].Depends); unmet[i] == 0 {
			ready = append(ready, i)
		}
	}
	var stages [][]int
	for len(ready) > 0 {
		stage := ready
		stages, ready = append(stages, stage), nil
		for _, i := range stage {
			for _, next := range d.Dependents(i) {
				if unmet[next]--; unmet[next] == 0 {
					ready = append(ready, next)
				}
			}
		}
		slices.Sort(ready)
	}
	return stages
}

// cycles returns cycles that share no step, and at least one if there is any.
// Each starts at its topmost step, and each step in it depends on the next.
func (d *DAG) cycles() (cycles [][]int) {
	staged := make([]bool, len(d.Steps))
	for _, stage := range d.Stages() {
		for _, i := range stage {
			staged[i] = true
		}
	}
	// A step with no stage waits for another such step, so a walk along them
	// must come back to itself or join an earlier walk.
	blocker := func(i int) int {
		for _, name := range d.Steps[i].Depends {
			if before, _ := d.Index(name); !staged[before] {
				return before
			}
		}
		return i
	}
	walked := slices.Clone(staged)
	for i := range d.Steps {
		var path []int
		for ; !walked[i]; i = blocker(i) {
			walked[i] = true
			path = append(path, i)
		}
		if at := slices.Index(path, i); at >= 0 {
			cycle := path[at:]
			top := slices.Index(cycle, slices.Min(cycle))
			cycles = append(cycles, slices.Concat(cycle[top:], cycle[:top]))
		}
	}
	return cycles
}
