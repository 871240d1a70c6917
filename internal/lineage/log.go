package lineage

import (
	"encoding/json"
	"time"

	"dag_engine/internal/db"
)

// Logged is an event as it is stored.
type Logged struct {
	// Seq rises with each event, in the order of commits, and is never used again.
	Seq  int64
	Body json.RawMessage
}

// OwnEvents returns up to limit of the engine's own events, from the first after seq.
func OwnEvents(tx *db.Tx, after int64, limit int) ([]Logged, error) {
	return db.All(tx.Query("SELECT seq, body FROM lineage_events WHERE own AND seq > $1 ORDER BY seq LIMIT $2", after, limit),
		func(row db.Row) (e Logged, err error) {
			err = row.Scan(&e.Seq, (*[]byte)(&e.Body))
			return e, err
		})
}

// Page is a part of a list.
type Page struct{ Limit, Offset int }

// Events returns the events from one time up to another, and how many there are in all.
func Events(tx *db.Tx, from, before time.Time, newestFirst bool, page Page) (events []json.RawMessage, total int, err error) {
	const between = " FROM lineage_events WHERE at >= $1 AND at < $2"
	order := " ORDER BY at, seq"
	if newestFirst {
		order = " ORDER BY at DESC, seq DESC"
	}
	if err := tx.Query("SELECT count(*)"+between, db.Time(from), db.Time(before)).Scan(&total); err != nil {
		return nil, 0, err
	}
	events, err = db.All(tx.Query("SELECT body"+between+order+" LIMIT $3 OFFSET $4", db.Time(from), db.Time(before), page.Limit, page.Offset),
		func(row db.Row) (json.RawMessage, error) { return db.Column[[]byte](row) })
	return events, total, err
}
