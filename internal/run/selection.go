package run

import "dag_engine/internal/dag"

// Selection narrows a run to some steps, by name or id. The zero value selects all.
// Steps that are left out count as done, and the others keep their order.
type Selection struct {
	// Only selects these steps.
	Only []string
	// From selects these steps and their descendants.
	From []string
}

// Includes marks the selected steps by position.
func (s Selection) Includes(d *dag.DAG) ([]bool, error) {
	only, err := find(d, s.Only)
	if err != nil {
		return nil, err
	}
	from, err := find(d, s.From)
	if err != nil {
		return nil, err
	}
	included := d.Downstream(from...)
	for _, i := range only {
		included[i] = true
	}
	if len(only)+len(from) == 0 {
		for i := range included {
			included[i] = true
		}
	}
	return included, nil
}

func find(d *dag.DAG, names []string) (positions []int, err error) {
	positions = make([]int, len(names))
	for i, name := range names {
		if positions[i], err = d.Find(name); err != nil {
			return nil, err
		}
	}
	return positions, nil
}
