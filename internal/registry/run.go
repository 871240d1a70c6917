package registry

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Exec turns this process into a function, whose signals and exit code are
// so the caller's own. It closes the registry, and returns only with an error.
func (r *Registry) Exec(ctx context.Context, id string, args []string) error {
	argv, err := r.command(ctx, id)
	if err = errors.Join(err, r.Close(), os.Setenv(RootVariable, r.root)); err != nil {
		return err
	}
	program, err := exec.LookPath(argv[0])
	if err != nil {
		return fmt.Errorf("function %s: %w; add its folder to PATH", id, err)
	}
	return fmt.Errorf("cannot start %s: %w", program, syscall.Exec(program, append(argv, args...), os.Environ()))
}

func (r *Registry) command(ctx context.Context, id string) ([]string, error) {
	if err := checkOurs(r.file); err != nil {
		return nil, err
	}
	var source string
	switch err := r.db.QueryRowContext(ctx, "SELECT source FROM functions WHERE id = ?", id).Scan(&source); {
	case errors.Is(err, sql.ErrNoRows):
		return nil, fmt.Errorf(`%w; if it is new, run "dag_engine fn index"`, r.notFound(id))
	case err != nil:
		return nil, r.unreadable(err)
	}
	source = filepath.Join(r.root, source)
	if _, err := os.Stat(source); err != nil {
		return nil, fmt.Errorf(`function %s: %w; if it has moved, run "dag_engine fn index"`, id, err)
	}
	switch langOf(source) {
	case "bash":
		return []string{"bash", source}, nil
	case "py":
		return []string{"python3", source}, nil
	}
	program, err := built(ctx, id, source)
	if err != nil {
		return nil, fmt.Errorf("building %s: %w", source, err)
	}
	return []string{program}, nil
}

// built returns the program for a Go file. The file is compiled away from any
// module, so its content is all that the cached program depends on.
func built(ctx context.Context, id, source string) (program string, err error) {
	code, err := os.ReadFile(source)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "dag_engine", "functions")
	program = filepath.Join(cache, fmt.Sprintf("%s-%.12x", id, sha256.Sum256(code)))
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(cache, "build-*")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	// The directive keeps the source's own name in errors and panics.
	if err := os.WriteFile(filepath.Join(scratch, "main.go"), fmt.Appendf(nil, "//line %s:1\n%s", source, code), 0o600); err != nil {
		return "", err
	}
	for _, args := range [][]string{{"mod", "init", "function"}, {"build", "-buildmode=exe", "-o", "program", "main.go"}} {
		cmd := exec.CommandContext(ctx, "go", args...)
		cmd.Dir = scratch
		cmd.Env = append(cmd.Environ(), "GOWORK=off", "GOFLAGS=", "GOOS=", "GOARCH=")
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w\n%s", err, out)
		}
	}
	return program, os.Rename(filepath.Join(scratch, "program"), program)
}
