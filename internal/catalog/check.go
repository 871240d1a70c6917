package catalog

import (
	"cmp"
	"fmt"
	"slices"

	"dag_engine/internal/config"
	"dag_engine/internal/dag"
	"dag_engine/internal/db"
)

// Check returns the problems of a valid DAG that only the settings can show.
// A run is refused if one of them is an error.
func Check(d *dag.DAG, path string, settings config.Config) (problems dag.Problems) {
	problems = checkWorkers(d, path, settings)
	reported := map[string]bool{"": true}
	checkPool := func(name string) {
		if _, ok := settings.Pools[name]; !ok && !reported[name] {
			reported[name] = true
			problems = append(problems, dag.Problem{File: path, Message: fmt.Sprintf(
				"unknown pool %q (give it a size in %s, as in \"pools: {%[1]s: 2}\")", name, cmp.Or(settings.File, "the config file"))})
		}
	}
	checkPool(d.Pool)
	for step := range d.AllSteps() {
		checkPool(step.Pool)
	}
	return slices.Concat(problems, checkPrompts(d, path, settings.Agents, db.IsURL(settings.DB)), checkFunctions(d, path), checkCache(d, path, settings))
}
