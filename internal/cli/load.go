package cli

import (
	"context"

	"dag_engine/internal/catalog"
	"dag_engine/internal/dag"
)

// loadDAG loads the file, or the DAG of that name in the DAG folder or on the server.
func (a *app) loadDAG(ctx context.Context, fileOrName string) (d *dag.DAG, path string, err error) {
	if a.server != nil {
		entry, err := a.server.load(ctx, fileOrName)
		if err == nil {
			d, err = a.definitionOf(entry)
		}
		return d, entry.Path, err
	}
	if path, err = catalog.Resolve(a.config.DagsDir, fileOrName); err != nil {
		return nil, "", misuse(err)
	}
	d, err = a.loadFile(path)
	return d, path, err
}

func (a *app) loadFile(path string) (*dag.DAG, error) {
	return a.definitionOf(catalog.LoadFile(path, a.config))
}

// definitionOf prints a valid file's warnings. For any other, the error is its problems.
func (a *app) definitionOf(entry catalog.Entry) (*dag.DAG, error) {
	if entry.DAG == nil {
		return nil, entry.Problems
	}
	a.tellProblems(entry.Problems)
	return entry.DAG, nil
}

func (a *app) tellProblems(problems dag.Problems) {
	if len(problems) > 0 {
		a.tell(problems.Error() + "\n")
	}
}

// stageNames names the steps that start together. With included, it keeps only those marked.
func stageNames(d *dag.DAG, included []bool) [][]string {
	stages := [][]string{}
	for _, stage := range d.Stages() {
		var names []string
		for _, i := range stage {
			if included == nil || included[i] {
				names = append(names, d.Steps[i].Name)
			}
		}
		if names != nil {
			stages = append(stages, names)
		}
	}
	return stages
}
