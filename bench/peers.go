package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	makeShell    = "make through sh"
	makeDirect   = "make, no shell"
	task         = "Task"
	dagu         = "Dagu"
	redirect     = "redirect"
	redirectSync = "redirect and fsync"
)

// parallel is our default --max-steps. make and Task get the same.
const parallel = "256"

// peers holds the paths of the programs that we compare with. Dagu's may be empty.
type peers struct{ task, dagu string }

func findPeers(ctx context.Context) (p peers, err error) {
	p.dagu, _ = exec.LookPath("dagu")
	if p.task, err = exec.LookPath("task"); err == nil {
		return p, nil
	}
	if _, err := output(exec.CommandContext(ctx, "scripts/tool", "task")); err != nil {
		return p, err
	}
	p.task, err = filepath.Abs(".tools/bin/task")
	return p, err
}

func (p peers) describe(ctx context.Context) string {
	version := func(args ...string) string {
		out, _ := command(ctx, "", nil, args...).CombinedOutput()
		line, _, _ := strings.Cut(string(out), "\n")
		return line
	}
	text := fmt.Sprintf("%s with `-j%s`; Task %s with `-C%[2]s`", version("make", "--version"), parallel, version(p.task, "--version"))
	if p.dagu != "" {
		text += "; Dagu " + version(p.dagu, "version")
	}
	return text
}

// makeWith runs make, which skips the shell for plain words only if SHELL is spelt "/bin/sh".
func makeWith(name, shell string, w workload) contender {
	return contender{
		name:  name,
		files: map[string]string{"Makefile": w.makefile()},
		args:  []string{"make", "--silent", "--no-builtin-rules", "-j" + parallel, "SHELL=" + shell},
		env:   []string{"MAKEFLAGS=", "MAKELEVEL="}, // Not those of `make bench`.
	}
}

func makeThroughShell(w workload) contender { return makeWith(makeShell, "/bin/./sh", w) }

func makeSkippingShell(w workload) contender { return makeWith(makeDirect, "/bin/sh", w) }

// runTask suits chains and fans: Task would repeat a step that two others wait for.
func (p peers) runTask(w workload) contender {
	return contender{
		name:  task,
		files: map[string]string{"Taskfile.yml": w.taskfile()},
		args:  []string{p.task, "--silent", "-C" + parallel},
	}
}

// runDagu gives no contender where Dagu is not installed.
func (p peers) runDagu(w workload) []contender {
	if p.dagu == "" {
		return nil
	}
	return []contender{{
		name:  dagu,
		files: map[string]string{"work.yaml": w.yaml("work")},
		args:  []string{p.dagu, "start", "--quiet", "./work.yaml"},
		env:   []string{"DAGU_HOME=dagu"},
	}}
}

// redirects send the command's stdout straight to a file. Only the second makes it durable.
func redirects(w workload) []contender {
	return []contender{
		{name: redirect, args: []string{"sh", "-c", w.command}},
		{name: redirectSync, args: []string{"sh", "-c", w.command + " && sync stdout"}},
	}
}
