// Package dbtest gives tests real databases: SQLite files, and a PostgreSQL
// server of their own in a scratch folder.
package dbtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Run runs each test on a new, empty database of each kind.
func Run(t *testing.T, tests map[string]func(t *testing.T, location string)) {
	each := func(t *testing.T, fresh func(*testing.T) string) {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) { test(t, fresh(t)) })
		}
	}
	t.Run("sqlite", func(t *testing.T) {
		each(t, func(t *testing.T) string { return filepath.Join(t.TempDir(), "test.db") })
	})
	t.Run("postgres", func(t *testing.T) {
		server := StartPostgres(t)
		each(t, func(t *testing.T) string { return server.NewDatabase(t) })
	})
}

// Postgres is a server on a loopback port, which stops when its test ends.
type Postgres struct {
	t         testing.TB
	bin, dir  string
	port      int
	user      *syscall.Credential
	process   *exec.Cmd
	databases atomic.Int64
}

// StartPostgres skips the test if PostgreSQL is not installed, except in CI.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := &Postgres{t: t, bin: findPostgres(t)}
	// Not t.TempDir, which the server's own user could not enter.
	dir, err := os.MkdirTemp("", "postgres-")
	p.check(err)
	p.dir = dir
	t.Cleanup(func() {
		p.Stop()
		_ = os.RemoveAll(dir)
	})
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		nobody, err := user.Lookup("nobody")
		p.check(err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		p.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		p.check(os.Chown(dir, uid, gid))
	}
	if out, err := p.command("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	p.check(err)
	p.port = listener.Addr().(*net.TCPAddr).Port
	p.check(listener.Close())
	p.Start()
	return p
}

func findPostgres(t testing.TB) string {
	t.Helper()
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	path, err := exec.LookPath("initdb")
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal("PostgreSQL is not installed, and CI may not skip its tests")
	} else if err != nil {
		t.Skip("PostgreSQL is not installed")
	}
	return filepath.Dir(path)
}

// Start starts the server again after Stop, and waits until it answers.
func (p *Postgres) Start() {
	p.t.Helper()
	p.process = p.command("postgres", "-h", "127.0.0.1", "-p", strconv.Itoa(p.port), "-k", "")
	p.check(p.process.Start())
	err := p.exec("SELECT 1")
	for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); err = p.exec("SELECT 1") {
		time.Sleep(10 * time.Millisecond)
	}
	p.check(err)
}

// Stop stops the server abruptly.
func (p *Postgres) Stop() {
	if p.process != nil && p.process.Process != nil {
		_ = p.process.Process.Signal(syscall.SIGQUIT)
		_ = p.process.Wait()
	}
	p.process = nil
}

// NewDatabase returns the URL of a new, empty database.
func (p *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("test", p.databases.Add(1))
	if err := p.exec("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	return p.url(name)
}

func (p *Postgres) url(database string) string {
	return fmt.Sprintf("postgres://test@127.0.0.1:%d/%s?sslmode=disable", p.port, database)
}

func (p *Postgres) exec(statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, p.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, program), append([]string{"-D", filepath.Join(p.dir, "data")}, args...)...)
	cmd.Dir, cmd.Env = p.dir, []string{"LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.user}
	return cmd
}

func (p *Postgres) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}
