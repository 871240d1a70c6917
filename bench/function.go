package main

import (
	"context"
	"fmt"
	"time"
)

// functionSuite times what `dag_engine fn run` adds to a function that does nothing.
func functionSuite(ctx context.Context, b *bench) error {
	fmt.Printf("\n## Functions\n")
	return b.table(ctx, "fn run",
		b.functionRow("Bash function", "nothing.sh", "exit 0\n", "nothing_bash_bench", nil, "bash", "nothing.sh"),
		b.functionRow("Go function, already built", "nothing.go", "package main\n\nfunc main() {}\n", "nothing_go_bench",
			[]string{"go", "build", "nothing.go"}, "./nothing"))
}

// functionRow compares fn run with starting the function directly, after an optional build.
func (b *bench) functionRow(name, file, source, id string, build []string, directly ...string) row {
	const allowed = 15 * time.Millisecond
	files := map[string]string{file: source, "nothing.md": "---\ndomain: bench\n---\n"}
	ours := contender{name: us, files: files, args: []string{b.binary, "fn", "run", id}, env: []string{"FN_REGISTRY_ROOT=."}}
	ours.before = func(ctx context.Context, dir string) error {
		_, err := output(command(ctx, dir, ours.env, b.binary, "fn", "index"))
		if err == nil {
			_, err = output(command(ctx, dir, ours.env, ours.args...))
		}
		return err
	}
	alone := contender{name: "By itself", files: files, args: directly}
	if build != nil {
		alone.before = func(ctx context.Context, dir string) error {
			_, err := output(command(ctx, dir, nil, build...))
			return err
		}
	}
	adds := func(r results) (string, bool) {
		added := r[us].time - r[alone.name].time
		return fmt.Sprintf("adds under %s (adds %s)", duration(allowed), duration(added)), added < allowed
	}
	return row{name, []contender{ours, alone}, []target{adds}, 10}
}
