package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"dag_engine/internal/db/dbtest"
)

// clusterSuite runs PostgreSQL, a server and two, four and eight workers, all on this machine.
func clusterSuite(ctx context.Context, b *bench) error {
	return b.figures(ctx, "Cluster", probe{"cluster", b.timeCluster})
}

func (b *bench) timeCluster(ctx context.Context) ([]figure, error) {
	const wide = 3000
	postgres, err := dbtest.Launch()
	if err != nil {
		return nil, err
	}
	defer postgres.Remove()
	url, err := postgres.Create()
	if err != nil {
		return nil, err
	}
	var chained strings.Builder
	for i := range 200 {
		fmt.Fprintf(&chained, "- {name: s%d, %s}\n", i, clockStep)
	}
	_, fanned, _ := strings.Cut(newWorkload(fan, wide, "/bin/true").yaml("fan"), "\n")
	dir, err := b.site(map[string]string{"chain": "type: chain\nsteps:\n" + chained.String(), "fan": fanned})
	if err != nil {
		return nil, err
	}
	var workers []*daemon
	defer func() {
		for _, worker := range workers {
			worker.stop()
		}
	}()
	growTo := func(count int) error {
		for len(workers) < count {
			worker, err := b.startDaemon(ctx, dir, "worker", "--db", url)
			if err != nil {
				return err
			}
			workers = append(workers, worker)
			if _, err := worker.awaitLog(ctx, `(is ready)`); err != nil {
				return err
			}
		}
		return nil
	}
	if err := growTo(2); err != nil {
		return nil, err
	}
	server, err := b.startServer(ctx, dir, "--db", url)
	if err != nil {
		return nil, err
	}
	defer server.stop()

	run, err := server.run(ctx, "chain")
	if err != nil {
		return nil, err
	}
	step := 0
	handOver, err := sample(len(run.StepResults)-1, func() (time.Duration, error) {
		step++
		before, err := clockOf(run.StepResults[step-1])
		after, afterErr := clockOf(run.StepResults[step])
		return after.Sub(before), cmp.Or(err, afterErr)
	})
	figures := []figure{atMost("From one step's start to the next one's, median", handOver, 20*time.Millisecond)}
	// More workers show the ceiling, and must not bring the rate under that asked of two.
	for _, count := range []int{2, 4, 8} {
		if err = cmp.Or(err, growTo(count)); err != nil {
			break
		}
		var took time.Duration
		took, err = stopwatch(func() error { _, err := server.run(ctx, "fan"); return err })
		figures = append(figures, perSecond(fmt.Sprintf("Steps on %d workers", count), wide, took, 300))
	}
	return figures, err
}
