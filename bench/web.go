package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// webSuite times the web app in Chromium.
func webSuite(ctx context.Context, b *bench) error {
	if _, err := output(exec.CommandContext(ctx, "make", "browser")); err != nil {
		return err
	}
	return b.figures(ctx, "Web app", probe{"first screen", b.firstScreen}, probe{"run page", b.runPage}, probe{"log", b.logScroll})
}

func (b *bench) firstScreen(ctx context.Context) ([]figure, error) {
	dags := map[string]string{}
	for i := range 1000 {
		dags[fmt.Sprint("dag-", i)] = fmt.Sprintf("group: team-%d\ntags: [daily]\nschedule: %d 3 * * *\nsteps: [{name: a, command: /bin/true}]", i%20, i%60)
	}
	const most = 250_000
	times, size, err := b.browse(ctx, dags, "load", ".dag")
	if err != nil {
		return nil, err
	}
	return []figure{
		atMost("First screen at 1,000 DAGs", median(times), 500*time.Millisecond),
		{"First load, gzipped", fmt.Sprintf("%d KB", size/1000), fmt.Sprintf("%d KB", most/1000), size <= most},
	}, nil
}

func (b *bench) runPage(ctx context.Context) ([]figure, error) {
	_, steps, _ := strings.Cut(newWorkload(random, 1000, "/bin/true").yaml("large"), "\n")
	times, _, err := b.browse(ctx, map[string]string{"large": steps}, "load", "main:has(.node):has(.step):has(.terminal)")
	if err != nil {
		return nil, err
	}
	return []figure{atMost("Run page at 1,000 steps", median(times), time.Second)}, nil
}

func (b *bench) logScroll(ctx context.Context) ([]figure, error) {
	const flood = `steps: [{name: a, command: "seq -f 'line %.0f of a log in which every line is about as long as this one' 1400000"}]`
	frames, _, err := b.browse(ctx, map[string]string{"flood": flood}, "scroll", "")
	if err != nil {
		return nil, err
	}
	slices.Sort(frames)
	return []figure{atMost("Scrolling a 100 MB log: a frame, 95th percentile", frames[len(frames)*95/100], 20*time.Millisecond)}, nil
}

// browse measures the first screen, on which each DAG has had a run, or the run itself if there is one DAG.
// It also returns the size of the app's files that were loaded.
func (b *bench) browse(ctx context.Context, dags map[string]string, what, selector string) (times []time.Duration, size int, err error) {
	dir, err := b.site(dags)
	if err != nil {
		return nil, 0, err
	}
	server, err := b.startServer(ctx, dir)
	if err != nil {
		return nil, 0, err
	}
	defer server.stop()
	page := server.url
	for name := range dags {
		run, err := server.run(ctx, name)
		if err != nil {
			return nil, 0, err
		} else if len(dags) == 1 {
			page += "/runs/" + run.ID
		}
	}
	printed, err := output(exec.CommandContext(ctx, "node", "web/measure.js", what, page, selector))
	if err != nil {
		return nil, 0, err
	}
	var samples []struct {
		MS    float64
		Bytes int
	}
	err = json.Unmarshal([]byte(printed), &samples)
	for _, s := range samples {
		times, size = append(times, time.Duration(s.MS*float64(time.Millisecond))), s.Bytes
	}
	return times, size, err
}
