// Package model works out what the desktop client shows, without a window.
//
// A Model belongs to one goroutine, the one that draws. Requests run in the
// background and hand back functions, which Update applies between frames.
package model

import (
	"context"
	"sync"
	"time"

	"dag_engine/internal/client"
)

const (
	// inboxSize is small, so that a flood of output slows its own reader and delays nothing else.
	inboxSize = 32
	// updateBudget is the share of a frame that news may take.
	updateBudget = 6 * time.Millisecond
)

// Model is all that the client knows of a server.
type Model struct {
	List List
	Live Live
	// DAG and Run are what the user has opened, or nil.
	DAG *DAG
	Run *Run
	// Form is set while a run waits for its params.
	Form *Form
	// Notice is the failure or warning of the latest action.
	Notice string
	// Busy is true until the server answers an action. Others are ignored meanwhile.
	Busy bool

	server *client.Client
	ctx    context.Context
	stop   context.CancelFunc
	tasks  sync.WaitGroup
	inbox  chan func()
	wake   func()
}

// New starts to follow a server. It calls wake, from any goroutine, when Update has work to do.
func New(server *client.Client, wake func()) *Model {
	m := &Model{server: server, wake: wake, inbox: make(chan func(), inboxSize)}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.Live.Address = server.Location()
	m.Refresh()
	return m
}

// Close ends all requests. After it, wake is not called.
func (m *Model) Close() {
	m.stop()
	m.tasks.Wait()
}

// Update applies what has arrived, and reports whether anything had. It never waits.
func (m *Model) Update() (changed bool) {
	for began := time.Now(); len(m.inbox) > 0; changed = true {
		if time.Since(began) > updateBudget {
			m.wake()
			break
		}
		(<-m.inbox)()
	}
	return changed
}

// post has Update call apply, unless ctx has ended by then.
func (m *Model) post(ctx context.Context, apply func()) {
	ifWanted := func() {
		if ctx.Err() == nil {
			apply()
		}
	}
	select {
	case m.inbox <- ifWanted:
		m.wake()
	case <-ctx.Done():
	}
}

// pause reports whether ctx has outlived it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
