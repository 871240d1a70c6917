package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"dag_engine/internal/client"
	"dag_engine/internal/db"
)

// A log starts as chunks in the database. Once it outgrows inlineLimit, all of
// it goes to a file beside the database, which from then on is the one to read.
const (
	inlineLimit = 64 << 10
	// MaxChunk matters in a cluster, where all of a log is chunks.
	MaxChunk = 1 << 20
	tailSize = 8 << 10
)

// LogID names one log of one attempt.
type LogID struct {
	Run string
	// Step is the step's number.
	Step, Attempt int
	Stream        client.Stream
}

// LogChunk reports that a log has grown to Size.
type LogChunk struct {
	LogID
	Size int64
	// Data holds the bytes that end at Size, unless the log is in a file.
	Data []byte
}

func (c LogChunk) save(tx *db.Tx, seq int64) error {
	if len(c.Data) > 0 {
		_, err := tx.Exec(`INSERT INTO dag_log_chunks (run_id, step, attempt, stream, start_byte, data)
			VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
			c.Run, c.Step, c.Attempt, string(c.Stream), c.Size-int64(len(c.Data)), c.Data)
		if err != nil {
			return err
		}
	}
	column := "stdout_bytes"
	if c.Stream == client.Stderr {
		column = "stderr_bytes"
	}
	_, err := tx.Exec("UPDATE dag_step_results SET "+column+" = $4, seq = $5 WHERE run_id = $1 AND number = $2 AND attempts = $3",
		c.Run, c.Step, c.Attempt, c.Size, seq)
	return err
}

// logFileName holds the step, the attempt and the stream.
const logFileName = "%d.%d.%s"

func (s *Store) logFolder(runID string) string { return filepath.Join(s.Dir(), "logs", runID) }

func (s *Store) logPath(id LogID) string {
	return filepath.Join(s.logFolder(id.Run), fmt.Sprintf(logFileName, id.Step, id.Attempt, id.Stream))
}

// EachLogFile visits the logs that are in files.
func (s *Store) EachLogFile(visit func(LogID, io.Reader) error) error {
	logs := os.DirFS(filepath.Join(s.Dir(), "logs"))
	paths, err := fs.Glob(logs, "*/*")
	for _, path := range paths {
		var id LogID
		if _, err := fmt.Sscanf(filepath.Base(path), "%d.%d.%s", &id.Step, &id.Attempt, &id.Stream); err != nil {
			continue // not ours
		}
		id.Run = filepath.Dir(path)
		file, err := logs.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(visit(id, file), file.Close()); err != nil {
			return err
		}
	}
	return err
}

// OpenLog returns what a log holds now, from offset on.
func (s *Store) OpenLog(ctx context.Context, id LogID, offset int64) (log io.ReadCloser, err error) {
	if s.IsCluster() {
		return s.openChunks(ctx, id, offset)
	}
	err = s.Read(ctx, func(tx *db.Tx) (err error) {
		log, err = s.openLog(tx, id, offset)
		return err
	})
	return log, err
}

func (s *Store) openLog(tx *db.Tx, id LogID, offset int64) (io.ReadCloser, error) {
	file, err := (*os.File)(nil), fs.ErrNotExist
	if !s.IsCluster() {
		file, err = os.Open(s.logPath(id))
	}
	if err == nil {
		if _, err := file.Seek(offset, io.SeekStart); err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return file, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	held, err := readChunks(tx, id, offset)
	return io.NopCloser(bytes.NewReader(held)), err
}

// readChunks returns a log from offset on: all of it, or at least MaxChunk bytes.
func readChunks(tx *db.Tx, id LogID, offset int64) (held []byte, err error) {
	err = tx.Query(`SELECT start_byte, data FROM dag_log_chunks
		WHERE run_id = $1 AND step = $2 AND attempt = $3 AND stream = $4 AND start_byte > $6 AND start_byte < $7
			AND start_byte + length(data) > $5
		ORDER BY start_byte`, id.Run, id.Step, id.Attempt, string(id.Stream), offset, offset-MaxChunk, offset+MaxChunk,
	).Each(func(row db.Row) error {
		var start int64
		var data []byte
		err := row.Scan(&start, &data)
		held = append(held, data[min(int64(len(data)), max(0, offset-start)):]...)
		return err
	})
	return held, err
}

func (s *Store) fillTails(tx *db.Tx, runID string, steps []client.Step) (err error) {
	for i := range steps {
		step := &steps[i]
		if step.Stdout, err = s.tail(tx, LogID{runID, step.Number, step.Attempts, client.Stdout}, step.StdoutBytes); err != nil {
			return err
		}
		if step.Stderr, err = s.tail(tx, LogID{runID, step.Number, step.Attempts, client.Stderr}, step.StderrBytes); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) tail(tx *db.Tx, id LogID, size int64) (string, error) {
	if size == 0 {
		return "", nil
	}
	log, err := s.openLog(tx, id, max(0, size-tailSize))
	if err != nil {
		return "", err
	}
	defer log.Close()
	tail, err := io.ReadAll(io.LimitReader(log, min(size, tailSize)))
	// Do not begin in the middle of a character.
	for skipped := 1; size > tailSize && len(tail) > 0 && skipped < utf8.UTFMax && !utf8.RuneStart(tail[0]); skipped++ {
		tail = tail[1:]
	}
	return string(tail), err
}
