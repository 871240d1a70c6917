package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"dag_engine/internal/db/dbtest"
)

// clusterSuite runs PostgreSQL, a server and two workers, all on this machine.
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
	for range 2 {
		worker, err := b.startDaemon(ctx, dir, "worker", "--db", url)
		if err != nil {
			return nil, err
		}
		defer worker.stop()
		if _, err := worker.awaitLog(ctx, `(is ready)`); err != nil {
			return nil, err
		}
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
	took, fanErr := stopwatch(func() error { _, err := server.run(ctx, "fan"); return err })
	return []figure{
		atMost("From one step's start to the next one's, median", handOver, 20*time.Millisecond),
		perSecond("Steps on two workers", wide, took, 300),
	}, cmp.Or(err, fanErr)
}
