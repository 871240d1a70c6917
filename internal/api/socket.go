package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"

	"dag_engine/internal/client"
)

const (
	// backlog is how many messages a client may fall behind before it is given a new snapshot instead.
	backlog = 64
	// pingInterval is under the minute after which proxies close a quiet connection.
	pingInterval = 25 * time.Second
)

// socket is one client's queue. The feed closes it rather than wait.
type socket struct{ queue chan []byte }

// subscribe returns a socket whose first message is a snapshot, with no gap before the deltas.
func (f *feed) subscribe(ctx context.Context) (*socket, error) {
	f.looking.Lock()
	defer f.looking.Unlock()
	if err := f.look(ctx, true); err != nil {
		return nil, err
	}
	runs, err := f.store.Current(ctx)
	if err != nil {
		return nil, err
	}
	s := &socket{make(chan []byte, backlog)}
	s.queue <- encodeUpdate(client.Update{Type: client.Snapshot, Seq: f.messages, Runs: runs}, f.deck.cards)
	f.sockets[s] = true
	f.nudge()
	return s, nil
}

func (f *feed) unsubscribe(s *socket) {
	f.looking.Lock()
	defer f.looking.Unlock()
	delete(f.sockets, s)
}

func (f *feed) broadcast(message []byte) {
	for s := range f.sockets {
		select {
		case s.queue <- message:
		default:
			f.drop(s)
		}
	}
}

func (f *feed) drop(s *socket) {
	delete(f.sockets, s)
	close(s.queue)
	for range s.queue { // what is left is of no use before a snapshot
		continue
	}
}

func (f *feed) socketCount() int {
	f.looking.Lock()
	defer f.looking.Unlock()
	return len(f.sockets)
}

func (a *API) serveSocket(w http.ResponseWriter, r *http.Request) error {
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		return fail(http.StatusUpgradeRequired, "websocket_required", "this route speaks only WebSocket; a proxy must pass on Upgrade")
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
	// The gate has checked the origin, and knows about proxies.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return nil //nolint:nilerr // Accept has answered.
	}
	defer func() { _ = conn.CloseNow() }()
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	go func() { // what a client says is ignored, but reading is how its pongs and its leaving are seen
		defer stop()
		for err := error(nil); err == nil; {
			_, _, err = conn.Read(ctx)
		}
	}()
	for a.relay(ctx, conn) {
		continue
	}
	return nil
}

// relay sends a snapshot and then deltas. It returns true if the client needs a new snapshot.
func (a *API) relay(ctx context.Context, conn *websocket.Conn) bool {
	s, err := a.feed.subscribe(ctx)
	if err != nil {
		return false
	}
	defer a.feed.unsubscribe(s)
	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	inTime := func(do func(context.Context) error) error {
		limited, cancel := context.WithTimeout(ctx, writeLimit)
		defer cancel()
		return do(limited)
	}
	for err == nil {
		select {
		case message, ok := <-s.queue:
			if !ok {
				return true
			}
			err = inTime(func(ctx context.Context) error { return conn.Write(ctx, websocket.MessageText, message) })
		case <-ping.C:
			err = inTime(conn.Ping)
		case <-ctx.Done():
			return false
		}
	}
	return false
}
