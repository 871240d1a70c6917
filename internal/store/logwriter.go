package store

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// reportDelay is how long new output may wait to be reported. Most steps end
// sooner, and then their log shares the commit that records their end.
const reportDelay = 100 * time.Millisecond

// LogWriter takes the bytes of one log. It writes a large log's file itself,
// and reports chunks for the run's owner to commit.
type LogWriter struct {
	store  *Store
	id     LogID
	report func(LogChunk)

	mu       sync.Mutex
	size     int64
	reported int64
	// head is the whole log for as long as that is within inlineLimit.
	head  []byte
	file  *os.File
	timer *time.Timer
	// err is the first failure. Nothing is written after it, so a log has no holes.
	err error
}

// NewLogWriter starts a log. report must not block.
func (s *Store) NewLogWriter(id LogID, report func(LogChunk)) *LogWriter {
	return &LogWriter{store: s, id: id, report: report}
}

func (w *LogWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return 0, w.err
	}
	if w.size+int64(len(p)) <= inlineLimit {
		w.head = append(w.head, p...)
	} else if w.err = w.writeFile(p); w.err != nil {
		return 0, w.err
	}
	w.size += int64(len(p))
	if w.timer == nil {
		w.timer = time.AfterFunc(reportDelay, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.reportGrowth()
		})
	}
	return len(p), nil
}

func (w *LogWriter) writeFile(p []byte) (err error) {
	if w.file == nil {
		path := w.store.logPath(w.id)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if w.file, err = os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600); err != nil {
			return err
		}
		if _, err := w.file.Write(w.head); err != nil {
			// A short file would hide the chunks.
			return errors.Join(err, os.Remove(path))
		}
	}
	if _, err = w.file.Write(p); err == nil {
		w.head = nil
		startWriteback(w.file, w.size, w.size+int64(len(p)))
	}
	return err
}

func (w *LogWriter) reportGrowth() {
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	if w.size == w.reported {
		return
	}
	chunk := LogChunk{LogID: w.id, Size: w.size}
	if w.size <= inlineLimit {
		chunk.Data = w.head[w.reported:w.size:w.size]
	}
	w.reported = w.size
	w.report(chunk)
}

// Sync makes a file durable and reports all that was written. It returns the
// first failure, of a Write too. The log may be written to again.
func (w *LogWriter) Sync() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file != nil {
		err := errors.Join(w.file.Sync(), w.file.Close(), syncFolders(w.file.Name(), w.store.Dir()))
		if w.file = nil; w.err == nil {
			w.err = err
		}
	}
	w.reportGrowth()
	return w.err
}

// syncFolders makes the names on the way from root to path durable.
func syncFolders(path, root string) error {
	for len(path) > len(root) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
		folder, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(folder.Sync(), folder.Close()); err != nil {
			return err
		}
	}
	return nil
}
