package lineage

import (
	"cmp"
	"database/sql"
	"maps"
	"slices"
	"strings"

	"dag_engine/internal/db"
)

// Reader answers questions from one transaction, and remembers the datasets that it has met.
type Reader struct {
	tx *db.Tx
	// datasets has an entry for the number of each of a dataset's names.
	datasets map[int64]*dataset
}

// NewReader returns a Reader. It does not see what tx writes later.
func NewReader(tx *db.Tx) *Reader { return &Reader{tx, map[int64]*dataset{}} }

// dataset is all that was said under the names that symlinks have joined.
type dataset struct {
	names []*nameRow
	// id is the name to show: the one asked for, or else the first that an event gave it.
	id     ID
	hidden bool
	facts  facts
	span
}

func newDataset(names []*nameRow) *dataset {
	slices.SortFunc(names, func(a, b *nameRow) int {
		if a.named.IsZero() != b.named.IsZero() {
			return b.named.Compare(a.named) // a name known only as a symlink comes last
		}
		return cmp.Or(a.named.Compare(b.named), compareIDs(a.id, b.id))
	})
	d := &dataset{names: names, id: names[0].id, hidden: true, facts: facts{}}
	for _, n := range names {
		if d.hidden && !n.hidden {
			d.id, d.hidden = n.id, false
		}
		d.facts.merge("", n.facts)
		d.include(n.created)
		d.include(n.updated)
	}
	return d
}

// deleted tells a dataset that someone hid from one that only column lineage has named.
func (d *dataset) deleted() bool { return d.hidden && !d.names[0].named.IsZero() }

func compareIDs(a, b ID) int {
	return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
}

func (d *dataset) numbers() (all numbers) {
	for _, n := range d.names {
		all = append(all, n.number)
	}
	return all
}

// load makes sure that r.datasets holds the datasets of some names.
func (r *Reader) load(names ...int64) error {
	missing := slices.DeleteFunc(numbers{}.with(names...), func(n int64) bool { return r.datasets[n] != nil })
	byRoot := map[int64]map[int64]*nameRow{}
	err := eachAmong(r.tx, "SELECT "+nameColumns+" FROM lineage_datasets d WHERE root IN (SELECT root FROM lineage_datasets WHERE number"+among+")",
		missing, func(row db.Row) error {
			n, err := scanName(row)
			if byRoot[n.root] == nil {
				byRoot[n.root] = map[int64]*nameRow{}
			}
			byRoot[n.root][n.number] = n
			return err
		})
	for _, rows := range byRoot {
		d := newDataset(slices.Collect(maps.Values(rows)))
		for number := range rows {
			r.datasets[number] = d
		}
	}
	return err
}

// dataset returns a dataset that has not been deleted, and shows it under this name from now on.
func (r *Reader) dataset(id ID) (*dataset, error) {
	return r.datasetIf(id, func(n *nameRow) bool { return !n.hidden })
}

// columnSource is like dataset, but also finds one that only column lineage has named.
func (r *Reader) columnSource(id ID) (*dataset, error) {
	return r.datasetIf(id, func(n *nameRow) bool { return !n.hidden || n.named.IsZero() })
}

func (r *Reader) datasetIf(id ID, wanted func(*nameRow) bool) (*dataset, error) {
	n, err := findName(r.tx, id)
	if err == nil && !wanted(n) {
		err = sql.ErrNoRows
	}
	if err == nil {
		err = r.load(n.number)
	}
	if err != nil {
		return nil, orNotFound(err, "Dataset", id.Name)
	}
	r.datasets[n.number].id = id
	return r.datasets[n.number], nil
}

// job returns a job that has not been deleted.
func (r *Reader) job(id ID) (*jobRow, error) {
	j, err := findJob(r.tx, id)
	if err == nil && j.hidden {
		err = sql.ErrNoRows
	}
	return j, orNotFound(err, "Job", id.Name)
}

// distinct returns the datasets of some loaded names, each once and in order, less the deleted ones.
func (r *Reader) distinct(names numbers) []*dataset {
	var all []*dataset
	for _, number := range names {
		if d := r.datasets[number]; !d.hidden {
			all = append(all, d)
		}
	}
	slices.SortFunc(all, func(a, b *dataset) int { return compareIDs(a.id, b.id) })
	return slices.Compact(all)
}

// ids names the datasets on both sides of a job or run.
func (r *Reader) ids(sides [2]numbers) (inputs, outputs []ID, err error) {
	if err := r.load(slices.Concat(sides[input], sides[output])...); err != nil {
		return nil, nil, err
	}
	ids := [2][]ID{{}, {}}
	for s, names := range sides {
		for _, d := range r.distinct(names) {
			ids[s] = append(ids[s], d.id)
		}
	}
	return ids[input], ids[output], nil
}

// each converts a list, and stops at the first error. The result is never nil.
func each[From, To any](list []From, convert func(From) (To, error)) (converted []To, err error) {
	converted = make([]To, len(list))
	for i, item := range list {
		if converted[i], err = convert(item); err != nil {
			return nil, err
		}
	}
	return converted, nil
}
