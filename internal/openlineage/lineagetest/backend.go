package lineagetest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"dag_engine/internal/openlineage"
)

// Backend keeps the events that are posted to it.
type Backend struct {
	URL string
	// Mux takes any further routes.
	Mux *http.ServeMux

	mu     sync.Mutex
	events []json.RawMessage
	judge  Judge
}

// Judge gives the status with which a post is answered. Only with 201 is the event kept.
type Judge func(r *http.Request, event []byte) int

// NewBackend starts a backend that accepts every event, until the test ends.
func NewBackend(t *testing.T) *Backend {
	b := &Backend{Mux: http.NewServeMux()}
	b.Mux.HandleFunc("POST /api/v1/lineage", b.post)
	server := httptest.NewServer(b.Mux)
	t.Cleanup(server.Close)
	b.URL = server.URL
	return b
}

// SetJudge replaces the judge. Nil accepts every event.
func (b *Backend) SetJudge(judge Judge) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.judge = judge
}

func (b *Backend) post(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	body, err := io.ReadAll(r.Body)
	status := http.StatusCreated
	if err != nil {
		status = http.StatusBadRequest
	} else if b.judge != nil {
		status = b.judge(r, body)
	}
	if status == http.StatusCreated {
		b.events = append(b.events, body)
	}
	w.WriteHeader(status)
}

// Events returns what was accepted, in order.
func (b *Backend) Events() []json.RawMessage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.events)
}

// Decode reads events.
func Decode(t *testing.T, bodies []json.RawMessage) []openlineage.Event {
	t.Helper()
	events := make([]openlineage.Event, len(bodies))
	for i, body := range bodies {
		must(t, json.Unmarshal(body, &events[i]))
	}
	return events
}

// Expect compares run events with lines such as "COMPLETE etl.load <file:///in >file:///out".
func Expect(t *testing.T, bodies []json.RawMessage, want ...string) {
	t.Helper()
	var got []string
	for _, event := range Decode(t, bodies) {
		line := string(event.EventType) + " " + event.Job.Name
		for _, dataset := range event.Inputs {
			line += " <" + dataset.Name
		}
		for _, dataset := range event.Outputs {
			line += " >" + dataset.Name
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("events:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
