package cli

import (
	"context"
	"fmt"
	"time"

	"dag_engine/internal/emit"
	"dag_engine/internal/store"
)

// forwardingGrace is the most that a command waits for the lineage backend on its way out.
const forwardingGrace = 500 * time.Millisecond

// forwardLineage sends the engine's events to the configured backend, if there
// is one, until stop is called. Whatever is unsent by then stays for the next process.
func (a *app) forwardLineage(ctx context.Context, st *store.Store, report func(string)) (stop func(), err error) {
	if a.config.LineageURL == "" {
		return func() {}, nil
	}
	forwarder, err := emit.NewForwarder(st.DB, a.config.LineageURL, a.config.LineageKey, report)
	if err != nil {
		return nil, misuse(fmt.Errorf("the lineage URL: %w", err))
	}
	return forwarder.Start(ctx, forwardingGrace), nil
}
