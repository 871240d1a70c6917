package marquez

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"time"

	"dag_engine/internal/db"
	"dag_engine/internal/lineage"
)

const (
	// partBytes is how much of a list is gathered before it is sent.
	partBytes = 1 << 20
	// partPatience is how long a client may take over each part.
	partPatience = time.Minute
)

// listing is an answer that is read and sent in parts, with no transaction open while the client is waited for.
type listing struct {
	part   bytes.Buffer
	items  []func(*lineage.Reader) (any, error)
	listed int
}

// counted is a listing with a totalCount.
func counted[T any](member string, list lineage.List[T], err error) (any, error) {
	return newListing(fmt.Sprintf(`{"totalCount":%d,%q:[`, list.Total, member), list), err
}

func newListing[T any](opening string, list lineage.List[T]) *listing {
	l := &listing{}
	l.part.WriteString(opening)
	for _, read := range list.Items {
		l.items = append(l.items, func(r *lineage.Reader) (any, error) { return read(r) })
	}
	return l
}

// gather moves items into the part until that is full.
func (l *listing) gather(tx *db.Tx) error {
	reader := lineage.NewReader(tx)
	for ; len(l.items) > 0 && l.part.Len() < partBytes; l.items = l.items[1:] {
		item, err := l.items[0](reader)
		if _, gone := errors.AsType[*lineage.NotFound](err); gone {
			continue
		} else if err != nil {
			return err
		}
		if l.listed++; l.listed > 1 {
			l.part.WriteByte(',')
		}
		if err := encode(&l.part, item); err != nil {
			return err
		}
		l.part.Truncate(l.part.Len() - len("\n"))
	}
	return nil
}

func (s *server) sendListing(w http.ResponseWriter, r *http.Request, l *listing) {
	w.Header().Set("Content-Type", "application/json")
	for begun := false; !begun || len(l.items) > 0; begun = true {
		if err := s.database.Read(r.Context(), l.gather); err != nil && begun {
			s.logFault(r, err)
			panic(http.ErrAbortHandler) // The status has gone out, so only a broken answer can say it.
		} else if err != nil {
			s.fail(w, r, err)
			return
		}
		if len(l.items) == 0 {
			l.part.WriteString("]}\n")
		}
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(partPatience))
		if _, err := l.part.WriteTo(w); err != nil {
			return // The client has gone.
		}
	}
}
