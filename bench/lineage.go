package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"dag_engine/internal/openlineage"
)

var lineageScale = flag.Float64("lineage-scale", 1, "the `share` of the lineage suite's 1,000,000 events and 100,000 jobs to store; all of them take 7 GB")

const (
	lineageClients = 16
	eventBytes     = 2000
	timedEvents    = 6000
	// Jobs come in families, each of which is a graph of its own with twice as many nodes.
	familyJobs = 250
)

func lineageSuite(ctx context.Context, b *bench) error {
	if !b.rows.MatchString("lineage ingest graph") {
		return nil
	}
	address, stop, err := b.lineageServer(ctx)
	if err != nil {
		return err
	}
	defer stop()
	families := max(1, int(100_000**lineageScale)/familyJobs)
	l := &lineageLoad{
		address: address + "/api/v1", jobs: families * familyJobs, began: time.Now().AddDate(0, -1, 0),
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: lineageClients}},
	}
	fmt.Print("\n### Lineage\n\n| Workload | dag_engine | Target |\n|---|--:|---|\n")
	for _, stored := range []int{0, int(1_000_000 * *lineageScale)} {
		if err := l.send(ctx, stored-l.sent, 200); err != nil {
			return err
		}
		took, err := b.medianOf(func() (time.Duration, error) { return l.timeIngest(ctx) })
		if err != nil {
			return err
		}
		rate := timedEvents / took.Seconds()
		printVerdict(fmt.Sprintf("Ingest, 2 KB events, %d clients, %d stored", lineageClients, stored), fmt.Sprintf("%.0f a second", rate), "2,000 a second", rate >= 2000)
	}
	var times []time.Duration
	for i := range 10 * b.repeats {
		took, err := l.timeGraph(ctx, i*7%families)
		if err != nil {
			return err
		}
		times = append(times, took)
	}
	took := median(times)
	printVerdict(fmt.Sprintf("Graph of %d nodes out of %d jobs", 2*familyJobs, l.jobs), duration(took), "30 ms", took <= 30*time.Millisecond)
	return nil
}

// lineageServer starts a server on an empty database, and waits until it listens.
func (b *bench) lineageServer(ctx context.Context) (address string, stop func(), err error) {
	dir, err := scratch(b.dir)
	if err != nil {
		return "", nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	address = free.Addr().String()
	_ = free.Close()
	server := command(ctx, dir, nil, b.binary, "server", "--db", "lineage.db", "--dags-dir", ".", "--port", strings.TrimPrefix(address, "127.0.0.1:"))
	if err := server.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		_ = server.Wait()
		_ = os.RemoveAll(dir)
	}
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			return "http://" + address, stop, conn.Close()
		} else if time.Now().After(deadline) {
			stop()
			return "", nil, fmt.Errorf("the server has not started: %w", err)
		}
	}
}

func (b *bench) medianOf(measure func() (time.Duration, error)) (time.Duration, error) {
	times := make([]time.Duration, b.repeats)
	for i := range times {
		var err error
		if times[i], err = measure(); err != nil {
			return 0, err
		}
	}
	return median(times), nil
}

func printVerdict(workload, result, target string, met bool) {
	printCells([]string{workload, result, target + map[bool]string{true: ": met", false: ": **missed**"}[met]})
}

// lineageLoad plays a fleet of jobs that run in turn, each with a START and a COMPLETE.
type lineageLoad struct {
	address    string
	client     *http.Client
	jobs, sent int
	began      time.Time
}

// nextRun returns the two events of a run. Each job writes a table, and reads those of two others in its family.
func (l *lineageLoad) nextRun(n int) (events [][]byte) {
	job := n % l.jobs
	family, place := job/familyJobs, job%familyJobs
	table := func(place int) openlineage.Dataset {
		return openlineage.Dataset{Namespace: "postgres://db:5432", Name: fmt.Sprintf("shop.s%d.table_%d", family, place)}
	}
	e := openlineage.RunEvent(openlineage.Start, l.began.Add(time.Duration(n)*time.Second),
		openlineage.Run{RunID: openlineage.NewRunID(), Facets: openlineage.Facets{"nominalTime": openlineage.NominalTimeFacet(l.began)}},
		openlineage.Job{Namespace: "bench", Name: fmt.Sprintf("job_%d_%d", family, place), Facets: openlineage.Facets{"jobType": openlineage.JobTypeFacet("TASK")}})
	e.Inputs, e.Outputs = []openlineage.Dataset{table(place / 2), table(place / 3)}, []openlineage.Dataset{table(place)}
	fields := make([]openlineage.Field, 8)
	for i := range fields {
		fields[i] = openlineage.Field{Name: fmt.Sprint("column_", i), Type: "varchar"}
	}
	e.Outputs[0].Facets = openlineage.Facets{"schema": openlineage.SchemaFacet(fields)}
	bare, _ := json.Marshal(e) // Events always encode.
	e.Job.Facets["sql"] = fmt.Appendf(nil, `{"query":"SELECT %s"}`, strings.Repeat("x", max(0, eventBytes-len(bare)-25)))
	for _, e.EventType = range []openlineage.EventType{openlineage.Start, openlineage.Complete} {
		body, _ := json.Marshal(e)
		events, e.EventTime.Time = append(events, body), e.EventTime.Add(time.Second)
	}
	return events
}

// send stores more events, in batches.
func (l *lineageLoad) send(ctx context.Context, count, batch int) error {
	first := l.sent / 2
	runs := max(0, count) / batch * batch / 2
	l.sent += 2 * runs
	return inParallel(ctx, 2*runs/batch, func(ctx context.Context, i int) error {
		var events [][]byte
		for n := range batch / 2 {
			events = append(events, l.nextRun(first+i*batch/2+n)...)
		}
		_, err := l.call(ctx, "POST", "/lineage/batch", fmt.Appendf(nil, "[%s]", bytes.Join(events, []byte(","))), http.StatusNoContent)
		return err
	})
}

func (l *lineageLoad) timeIngest(ctx context.Context) (time.Duration, error) {
	runs := make([][][]byte, timedEvents/2)
	for i := range runs {
		runs[i] = l.nextRun(l.sent/2 + i)
	}
	l.sent += timedEvents
	settle()
	start := time.Now()
	err := inParallel(ctx, len(runs), func(ctx context.Context, i int) error {
		for _, event := range runs[i] {
			if _, err := l.call(ctx, "POST", "/lineage", event, http.StatusCreated); err != nil {
				return err
			}
		}
		return nil
	})
	return time.Since(start), err
}

func (l *lineageLoad) timeGraph(ctx context.Context, family int) (time.Duration, error) {
	start := time.Now()
	body, err := l.call(ctx, "GET", fmt.Sprintf("/lineage?nodeId=job:bench:job_%d_100", family), nil, http.StatusOK)
	took := time.Since(start)
	if nodes := bytes.Count(body, []byte(`"inEdges"`)); err == nil && nodes != 2*familyJobs {
		err = fmt.Errorf("the graph has %d nodes, not %d", nodes, 2*familyJobs)
	}
	return took, err
}

func (l *lineageLoad) call(ctx context.Context, method, path string, body []byte, want int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, l.address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := l.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != want {
		err = fmt.Errorf("%s %s: %s %.300s", method, path, response.Status, answer)
	}
	return answer, err
}

// inParallel shares count pieces of work among the clients.
func inParallel(ctx context.Context, count int, do func(ctx context.Context, i int) error) error {
	clients, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range lineageClients {
		clients.Go(func() error {
			for i := int(taken.Add(1)); i <= count; i = int(taken.Add(1)) {
				if err := do(ctx, i-1); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return clients.Wait()
}
