package db

import "context"

type write struct {
	fn   func(*Tx) error
	err  error
	done chan struct{}
}

// Write runs fn in a transaction, and returns nil once that is durable. It
// outwaits other programs that hold the database, so fn may be called again.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error {
	return patiently(ctx, func() error { return db.TryWrite(fn) })
}

// TryWrite is Write for a caller with other things to do: it gives up with
// ErrBusy after a second.
//
// Whichever caller gets the turn commits all the writes that are waiting, so
// many share one fsync, and a lone one is handed to no other goroutine.
func (db *DB) TryWrite(fn func(*Tx) error) error {
	w := &write{fn: fn, done: make(chan struct{})}
	db.mu.Lock()
	db.queued = append(db.queued, w)
	db.mu.Unlock()

	select {
	case <-w.done:
	case db.turn <- struct{}{}:
		db.mu.Lock()
		batch := db.queued
		db.queued = nil
		db.mu.Unlock()
		db.commit(batch)
		<-db.turn
	}
	return w.err
}

// HoldWrites runs fn between transactions. A process that is about to suspend
// itself uses it, so as not to keep the lock from the others.
func (db *DB) HoldWrites(fn func()) {
	db.turn <- struct{}{}
	defer func() { <-db.turn }()
	fn()
}

// ShareWriter lets readers have the writer's connection, until the next write.
// A command that has finished writing is so spared opening a second.
func (db *DB) ShareWriter() {
	db.HoldWrites(func() {
		db.putIdle(db.writer)
		db.writer = nil
	})
}

func (db *DB) commit(batch []*write) {
	if len(batch) == 0 {
		return
	}
	err := db.explain(db.backend.lock())
	if err == nil {
		if db.writer == nil {
			db.writer = db.takeIdle()
		}
		db.writer, err = db.transact(db.writer, db.backend.beginWrite, func(tx *Tx) error { return apply(tx, batch) })
		db.backend.unlock()
	}
	for _, w := range batch {
		if w.err == nil {
			w.err = err
		}
		close(w.done)
	}
}

// apply gives each write a savepoint, so that one that fails takes no other with it.
func apply(tx *Tx, batch []*write) error {
	if len(batch) == 1 {
		return batch[0].fn(tx)
	}
	for _, w := range batch {
		if _, err := tx.Exec("SAVEPOINT one"); err != nil {
			return err
		}
		if w.err = tx.call(w.fn); w.err != nil {
			if _, err := tx.Exec("ROLLBACK TO one"); err != nil {
				return w.err // it ended the whole transaction, as a full disk does
			}
		}
		if _, err := tx.Exec("RELEASE one"); err != nil {
			return err
		}
	}
	return nil
}
