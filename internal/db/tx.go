package db

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// Tx is a transaction. Its statements are short and run to their end, so they take no context.
type Tx struct {
	conn    *conn
	explain func(error) error
}

// Row is one row of an answer.
type Row interface{ Scan(dest ...any) error }

// Exec runs a statement and returns how many rows it changed.
func (tx *Tx) Exec(query string, args ...any) (int64, error) {
	stmt, err := tx.conn.prepare(query)
	if err != nil {
		return 0, tx.explain(err)
	}
	result, err := stmt.ExecContext(context.Background(), args...)
	if err != nil {
		return 0, tx.explain(err)
	}
	changed, err := result.RowsAffected()
	return changed, tx.explain(err)
}

// Query prepares to read the answer to a query.
func (tx *Tx) Query(query string, args ...any) Query { return Query{tx, query, args} }

// Query is a query with its arguments.
type Query struct {
	tx   *Tx
	text string
	args []any
}

// Scan reads the first row, or returns sql.ErrNoRows.
func (q Query) Scan(dest ...any) error {
	stmt, err := q.tx.conn.prepare(q.text)
	if err == nil {
		err = stmt.QueryRowContext(context.Background(), q.args...).Scan(dest...)
	}
	return q.tx.explain(err)
}

// Each calls fn for every row. fn must not use the transaction.
func (q Query) Each(fn func(Row) error) error {
	stmt, err := q.tx.conn.prepare(q.text)
	if err != nil {
		return q.tx.explain(err)
	}
	rows, err := stmt.QueryContext(context.Background(), q.args...)
	if err != nil {
		return q.tx.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := fn(rows); err != nil {
			return q.tx.explain(err)
		}
	}
	return q.tx.explain(rows.Err())
}

// All returns what scan makes of each row. The list is never nil.
func All[T any](q Query, scan func(Row) (T, error)) ([]T, error) {
	all := []T{}
	err := q.Each(func(row Row) error {
		item, err := scan(row)
		all = append(all, item)
		return err
	})
	return all, err
}

// Column is a scan function for All that reads a row's only column.
func Column[T any](row Row) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

// conn is a connection that keeps its statements prepared. Their number is
// bounded because values go in arguments, never in the text.
type conn struct {
	raw        *sql.Conn
	statements map[string]*sql.Stmt
}

func connect(pool *sql.DB) (*conn, error) {
	raw, err := pool.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	return &conn{raw, map[string]*sql.Stmt{}}, nil
}

func (c *conn) prepare(query string) (*sql.Stmt, error) {
	if stmt, ok := c.statements[query]; ok {
		return stmt, nil
	}
	stmt, err := c.raw.PrepareContext(context.Background(), query)
	if err == nil {
		c.statements[query] = stmt
	}
	return stmt, err
}

func (c *conn) exec(query string) error {
	stmt, err := c.prepare(query)
	if err == nil {
		_, err = stmt.ExecContext(context.Background())
	}
	return err
}

func (c *conn) close() {
	if c == nil {
		return
	}
	c.closeStatements()
	_ = c.raw.Close()
}

// closeStatements must come first: SQLite's would otherwise point into a freed connection.
func (c *conn) closeStatements() {
	for _, stmt := range c.statements {
		_ = stmt.Close()
	}
}

// discard closes a connection in an unknown state, and keeps it out of the pool.
func (c *conn) discard() {
	c.closeStatements()
	_ = c.raw.Raw(func(any) error { return driver.ErrBadConn })
}
