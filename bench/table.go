package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

const megabyte = 1_000_000

// A row compares us with others on one workload.
type row struct {
	name       string
	contenders []contender
	targets    []target
	// boost multiplies the repeats of a row that is too quick to time well.
	boost int
}

// A target says what it asks, and whether the results meet it.
type target func(results) (asks string, met bool)

// within asks for at most ratio times a peer's time, plus an allowance.
func within(ratio float64, peer string, allowance time.Duration) target {
	return func(r results) (string, bool) {
		asks := fmt.Sprintf("%g× %s", ratio, peer)
		if allowance > 0 {
			asks += fmt.Sprintf(" + %s of fsync", duration(allowance))
		}
		return asks, float64(r[us].time-allowance) <= ratio*float64(r[peer].time)
	}
}

func under(megabytes int64) target {
	return func(r results) (string, bool) {
		return fmt.Sprintf("under %d MB", megabytes), r[us].peak < megabytes*megabyte
	}
}

// table measures the chosen rows and prints them, with a column for each contender.
func (b *bench) table(ctx context.Context, title string, rows ...row) error {
	rows = slices.DeleteFunc(rows, func(r row) bool { return !b.rows.MatchString(r.name) })
	if len(rows) == 0 {
		return nil
	}
	var peers []string
	for _, r := range rows {
		for _, c := range r.contenders {
			if c.name != us && !slices.Contains(peers, c.name) {
				peers = append(peers, c.name)
			}
		}
	}
	fmt.Printf("\n### %s\n\n", title)
	printCells(slices.Concat([]string{"Workload", us, "Peak memory"}, peers, []string{"Target"}))
	fmt.Printf("|---|%s---|\n", strings.Repeat("--:|", 2+len(peers)))
	for _, r := range rows {
		got, err := b.compare(ctx, r.contenders, b.repeats*max(1, r.boost))
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		printCells(r.cells(got, peers))
	}
	return nil
}

func (r row) cells(got results, peers []string) []string {
	ours := got[us]
	cells := []string{r.name, duration(ours.time), fmt.Sprintf("%d MB", ours.peak/megabyte)}
	for _, peer := range peers {
		cell := ""
		if theirs, ran := got[peer]; ran {
			cell = fmt.Sprintf("%s (%.2f×)", duration(theirs.time), ours.time.Seconds()/theirs.time.Seconds())
		}
		cells = append(cells, cell)
	}
	var verdicts []string
	for _, target := range r.targets {
		verdicts = append(verdicts, verdict(target(got)))
	}
	return append(cells, strings.Join(verdicts, "; "))
}

func printCells(cells []string) {
	fmt.Printf("| %s |\n", strings.Join(cells, " | "))
}

func duration(d time.Duration) string {
	if d >= 999*time.Millisecond {
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
}
