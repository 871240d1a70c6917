package api

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"dag_engine/internal/catalog"
	"dag_engine/internal/client"
	"dag_engine/internal/store"
)

const (
	// pollInterval finds the commits of processes that cannot nudge us.
	pollInterval = 200 * time.Millisecond
	// restInterval lets a burst of commits share one message.
	restInterval = 10 * time.Millisecond
)

// feed follows what any process commits. Sockets, waits, followed logs and the list of DAGs all hang on it.
type feed struct {
	store  *store.Store
	folder *catalog.Folder
	nudged chan struct{}

	// looking is held while the database is read, and guards all down to watching.
	looking sync.Mutex
	seq     int64
	deck    deck
	sockets map[*socket]bool
	// messages numbers the deltas.
	messages int64

	watching sync.Mutex
	watchers map[chan struct{}]string
}

func newFeed(st *store.Store, folder *catalog.Folder) *feed {
	return &feed{store: st, folder: folder, nudged: make(chan struct{}, 1), sockets: map[*socket]bool{}, watchers: map[chan struct{}]string{}}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (f *feed) nudge() { signal(f.nudged) }

// run reads nothing while nobody listens.
func (f *feed) run(ctx context.Context) {
	files, unsubscribe := f.folder.Subscribe()
	defer unsubscribe()
	for poll := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-f.nudged:
		case <-files:
		case <-poll:
		}
		began := time.Now()
		f.looking.Lock()
		var rest time.Duration
		if len(f.sockets) > 0 {
			rest = restInterval
		}
		if poll = nil; len(f.sockets) > 0 || f.isWatched() {
			_ = f.look(ctx, false) // the next look makes up for one that fails
			poll = time.After(pollInterval)
		}
		f.looking.Unlock()
		time.Sleep(max(rest, 2*time.Since(began)))
	}
}

// look catches up with the database and tells all who listen. The caller holds looking.
func (f *feed) look(ctx context.Context, wantCards bool) error {
	news, err := f.store.News(ctx, f.seq, len(f.sockets) > 0)
	if err != nil {
		return err
	}
	f.wake(news)
	f.deck.outdate(news)
	if !wantCards && len(f.sockets) == 0 {
		f.seq = news.Seq
		return nil
	}
	changed, removed, err := f.deck.refresh(ctx, f.store, f.folder.Entries())
	if err != nil {
		return err
	}
	f.seq = news.Seq
	if news.Flood {
		for s := range f.sockets {
			f.drop(s)
		}
	} else if len(f.sockets) > 0 && len(changed)+len(removed)+len(news.Runs)+len(news.Pruned) > 0 {
		f.messages++
		f.broadcast(encodeUpdate(client.Update{
			Type: client.Delta, Seq: f.messages, Runs: news.Runs, Steps: news.Steps, RemovedDAGs: removed, PrunedDAGs: news.Pruned,
		}, changed))
	}
	return nil
}

func encodeUpdate(update client.Update, cards []*card) []byte {
	encoded, _ := json.Marshal(update) // all of it has been through the database
	return joinCards(append(encoded[:len(encoded)-1], `,"dags":`...), cards, "}")
}

// cards returns the DAGs as they are now, in a list of the caller's own.
func (f *feed) cards(ctx context.Context) ([]*card, error) {
	f.looking.Lock()
	defer f.looking.Unlock()
	err := f.look(ctx, true)
	return append([]*card{}, f.deck.cards...), err
}

// document describes one DAG, without the deck.
func (f *feed) document(ctx context.Context, entry catalog.Entry) (client.DAG, error) {
	paused, err := f.store.PausedDAGs(ctx)
	if err != nil {
		return client.DAG{}, err
	}
	c, err := newCard(ctx, f.store, entry, paused[entry.Name])
	return c.document, err
}

// watch returns a channel that is ready whenever a run may have changed.
func (f *feed) watch(runID string) (changed <-chan struct{}, forget func()) {
	c := make(chan struct{}, 1)
	f.watching.Lock()
	defer f.watching.Unlock()
	f.watchers[c] = runID
	f.nudge()
	return c, func() {
		f.watching.Lock()
		defer f.watching.Unlock()
		delete(f.watchers, c)
	}
}

func (f *feed) isWatched() bool {
	f.watching.Lock()
	defer f.watching.Unlock()
	return len(f.watchers) > 0
}

func (f *feed) wake(news store.News) {
	f.watching.Lock()
	defer f.watching.Unlock()
	for c, id := range f.watchers {
		if _, changed := news.Changed[id]; changed || news.Flood || len(news.Pruned) > 0 {
			signal(c)
		}
	}
}
