package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// writeLock is the advisory lock on which writers take turns, so that change
// numbers are committed in order, as they are in SQLite.
const writeLock = "hashtext('dag_engine')"

type postgres struct{ address string }

func openPostgres(url string, _ bool) (backend, *sql.DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The driver's error may quote the password.
		return nil, nil, errors.New("cannot read the database URL; its form is postgres://user:password@host:port/name")
	}
	address := fmt.Sprintf("postgres://%s@%s:%d/%s", config.User, config.Host, config.Port, config.Database)
	return postgres{address}, stdlib.OpenDB(*config), nil
}

func (p postgres) name() string { return p.address }
func (postgres) dir() string    { return "" }

func (postgres) beginRead(c *conn) error {
	return c.exec("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
}

func (postgres) beginWrite(c *conn) error {
	if err := c.exec("BEGIN"); err != nil {
		return err
	}
	return c.exec("SELECT pg_advisory_xact_lock(" + writeLock + ")")
}

func (postgres) lock() error { return nil }
func (postgres) unlock()     {}

func (postgres) hasVersions(tx *Tx) (ok bool, err error) {
	err = tx.Query("SELECT to_regclass($1) IS NOT NULL", versionTable).Scan(&ok)
	return ok, err
}

func (postgres) migrate(ctx context.Context, pool *sql.DB) error {
	turn, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = turn.Rollback() }()
	if _, err := turn.ExecContext(ctx, "SELECT pg_advisory_xact_lock("+writeLock+")"); err != nil {
		return err
	}
	return runMigrations(ctx, pool, goose.DialectPostgres, "postgres")
}

func (postgres) explain(err error) error { return err }
func (postgres) close() error            { return nil }
