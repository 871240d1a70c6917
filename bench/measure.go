package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"time"
)

// A contender is one program's way to do a piece of work.
type contender struct {
	name  string
	files map[string]string // Written into the folder where it runs.
	args  []string
	env   []string
	// before and after are optional, and untimed.
	before, after func(ctx context.Context, dir string) error
}

// A result is the median time and the highest memory of a contender's runs.
type result struct {
	time time.Duration
	peak int64 // Resident bytes of the largest process.
}

// results are keyed by the contender's name.
type results map[string]result

// compare runs the contenders in turn, round after round, so that a busy spell slows them all alike.
func (b *bench) compare(ctx context.Context, contenders []contender, rounds int) (results, error) {
	parent, err := scratch(b.dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(parent) }()

	times, all := map[string][]time.Duration{}, results{}
	for range rounds {
		for i, c := range contenders {
			got, err := c.measure(ctx, filepath.Join(parent, fmt.Sprint(i)))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			times[c.name] = append(times[c.name], got.time)
			all[c.name] = result{median(times[c.name]), max(got.peak, all[c.name].peak)}
		}
	}
	return all, nil
}

func (c contender) measure(ctx context.Context, dir string) (result, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return result{}, err
	}
	for name, text := range c.files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return result{}, err
		}
	}
	if c.before != nil {
		if err := c.before(ctx, dir); err != nil {
			return result{}, err
		}
	}
	got, err := timed(command(ctx, dir, c.env, c.args...))
	if err == nil && c.after != nil {
		err = c.after(ctx, dir)
	}
	return got, err
}

func command(ctx context.Context, dir string, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	return cmd
}

// timed measures a whole process, with its stdout and stderr redirected to files.
func timed(cmd *exec.Cmd) (result, error) {
	stdout, err := os.Create(filepath.Join(cmd.Dir, "stdout"))
	if err != nil {
		return result{}, err
	}
	defer stdout.Close()
	// Unlinked while open, it leaves no dirty pages for the next contender to wait on.
	defer func() { _ = os.Remove(stdout.Name()) }()
	stderr, err := os.Create(filepath.Join(cmd.Dir, "stderr"))
	if err != nil {
		return result{}, err
	}
	defer stderr.Close()
	cmd.Stdout, cmd.Stderr = stdout, stderr

	settle()
	start := time.Now()
	err = cmd.Run()
	elapsed := time.Since(start)
	if err != nil {
		said, _ := os.ReadFile(stderr.Name())
		return result{}, fmt.Errorf("%s: %w\n%s", cmd, err, said[max(0, len(said)-2000):])
	}
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return result{elapsed, peak}, nil
}

// settle keeps earlier work out of the next measurement.
func settle() {
	syscall.Sync() //nolint:errcheck // It returns an error on macOS alone.
	// On Linux a child inherits its parent's peak memory, so shrink ours and reset the mark.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

func median(times []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
