package lineage

import (
	"cmp"
	"maps"
	"slices"

	"dag_engine/internal/db"
)

// maxNodes bounds the jobs, runs or fields of one answer.
const maxNodes = 10_000

func tooLarge() error {
	return invalid("depth", "reaches more than %d nodes; ask for less, or for one direction", maxNodes)
}

// Direction is the way in which a graph is walked.
type Direction string

// With Both, as in Marquez, jobs that share a dataset in any role are neighbours.
const (
	Both       Direction = "both"
	Upstream   Direction = "upstream"
	Downstream Direction = "downstream"
)

// leaves reports whether a walk goes from a job to the datasets on a side.
func (d Direction) leaves(s side) bool { return d == Both || (d == Upstream) == (s == input) }

// enters reports whether a walk goes from a dataset to the jobs that have it on a side.
func (d Direction) enters(s side) bool { return d == Both || !d.leaves(s) }

// Graph returns the nodes around a job or dataset, sorted by id. Depth counts steps
// from job to job. The dataset asked for is shown under the name that was used.
func (r *Reader) Graph(nodeID string, depth int, direction Direction) ([]*Node, error) {
	start, err := r.resolve(nodeID)
	if err != nil {
		return nil, err
	} else if start.field != "" {
		return nil, &NotFound{"Node", nodeID}
	}
	w := walk{Reader: r, direction: direction, jobs: map[int64]*jobRow{}, reached: map[*dataset]bool{}}
	next, err := w.begin(start)
	for ; err == nil && len(next) > 0; depth-- {
		var found []*dataset
		if found, err = w.visit(next); err != nil || depth <= 0 {
			break
		}
		next, err = w.jobsAt(found, direction)
	}
	if err != nil {
		return nil, err
	}
	return w.nodes()
}

// walk is a search of the graph, a level at a time.
type walk struct {
	*Reader
	direction Direction
	jobs      map[int64]*jobRow
	reached   map[*dataset]bool
}

// begin returns the jobs at depth 0. For a dataset and both directions that is
// one job: its latest writer, or failing that its latest reader.
func (w *walk) begin(start target) (numbers, error) {
	if start.job != nil {
		return numbers{start.job.number}, nil
	}
	at := []*dataset{start.dataset}
	if w.direction != Both {
		w.reached[start.dataset] = true
		return w.jobsAt(at, w.direction)
	}
	for _, direction := range []Direction{Upstream, Downstream} {
		candidates, err := w.jobsAt(at, direction)
		if err != nil {
			return nil, err
		}
		jobs, err := w.readJobs(candidates[:min(len(candidates), maxNodes)])
		if err != nil {
			return nil, err
		} else if len(jobs) > 0 {
			latest := slices.MaxFunc(jobs, func(a, b *jobRow) int { return cmp.Or(a.updated.Compare(b.updated), compareIDs(a.id, b.id)) })
			return numbers{latest.number}, nil
		}
	}
	w.reached[start.dataset] = true
	return nil, nil
}

func (w *walk) readJobs(wanted numbers) (jobs []*jobRow, err error) {
	err = eachAmong(w.tx, "SELECT "+jobColumns+" FROM lineage_jobs j WHERE number"+among, wanted, func(row db.Row) error {
		j, err := scanJob(row)
		jobs = append(jobs, j)
		return err
	})
	return jobs, err
}

// visit adds jobs, and returns the datasets that they are the first to reach.
func (w *walk) visit(wanted numbers) (found []*dataset, err error) {
	if len(w.jobs)+len(wanted) > maxNodes {
		return nil, tooLarge()
	}
	jobs, err := w.readJobs(wanted)
	if err != nil {
		return nil, err
	}
	var names numbers
	for _, j := range jobs {
		w.jobs[j.number] = j
		for s, edges := range j.edges {
			if w.direction.leaves(side(s)) {
				names = append(names, edges...)
			}
		}
	}
	if err := w.load(names...); err != nil {
		return nil, err
	}
	for _, number := range names {
		if d := w.datasets[number]; !w.reached[d] {
			w.reached[d], found = true, append(found, d)
		}
	}
	return found, nil
}

// jobsAt returns the jobs not yet visited that lie in a direction from some datasets.
func (w *walk) jobsAt(datasets []*dataset, direction Direction) (numbers, error) {
	var names, jobs numbers
	for _, d := range datasets {
		names = append(names, d.numbers()...)
	}
	err := eachAmong(w.tx, "SELECT side, job FROM lineage_edges WHERE dataset"+among, names, func(row db.Row) error {
		var s, job int64
		err := row.Scan(&s, &job)
		if direction.enters(side(s)) && w.jobs[job] == nil {
			jobs = append(jobs, job)
		}
		return err
	})
	return jobs.with(), err
}

func (w *walk) nodes() ([]*Node, error) {
	latest := map[int64]*Run{}
	err := eachAmong(w.tx, "SELECT "+runHeadColumns+", '' FROM lineage_runs r WHERE number IN (SELECT (SELECT number"+latestRun+") FROM lineage_jobs j WHERE j.number"+among+")",
		slices.Sorted(maps.Keys(w.jobs)), func(row db.Row) error {
			run, err := scanRun(row)
			if err == nil {
				latest[run.job] = run.summary(w.jobs[run.job].id)
			}
			return err
		})
	if err != nil {
		return nil, err
	}
	all, byDataset := []*Node{}, map[*dataset]*Node{}
	for d := range w.reached {
		if !d.hidden {
			byDataset[d] = newNode(DatasetNode(d.id), "DATASET", d.summary())
			all = append(all, byDataset[d])
		}
	}
	for _, j := range w.jobs {
		if j.hidden {
			continue
		}
		summary, err := w.jobSummary(j, latest[j.number])
		if err != nil {
			return nil, err
		}
		node := newNode(JobNode(j.id), "JOB", summary)
		all = append(all, node)
		for _, d := range w.distinct(j.edges[input]) {
			connect(byDataset[d], node)
		}
		for _, d := range w.distinct(j.edges[output]) {
			connect(node, byDataset[d])
		}
	}
	return sorted(all), nil
}

func newNode(id, kind string, data any) *Node { return &Node{id, kind, data, []Edge{}, []Edge{}} }

// connect draws an edge if both its ends are in the graph.
func connect(from, to *Node) {
	if from != nil && to != nil {
		edge := Edge{from.ID, to.ID}
		from.OutEdges, to.InEdges = append(from.OutEdges, edge), append(to.InEdges, edge)
	}
}

func sorted(nodes []*Node) []*Node {
	byEnds := func(a, b Edge) int {
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Destination, b.Destination))
	}
	for _, n := range nodes {
		slices.SortFunc(n.InEdges, byEnds)
		slices.SortFunc(n.OutEdges, byEnds)
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.ID, b.ID) })
	return nodes
}
