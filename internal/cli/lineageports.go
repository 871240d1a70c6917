package cli

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
)

// listenForLineage takes the ports at which clients expect a Marquez.
func (o *listenOptions) listenForLineage() (listeners []net.Listener, err error) {
	for _, port := range o.lineagePorts {
		listener, err := o.listen(port)
		if err != nil {
			return nil, fmt.Errorf("--lineage-port %d: %w", port, err) // The process ends, and frees the others.
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

// serveLineage serves all that the main port does, but opens on the lineage page.
func (o *listenOptions) serveLineage(listeners []net.Listener, handler http.Handler, log *slog.Logger, failed chan<- error) {
	opening := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
			http.Redirect(w, r, o.basePath+"/lineage", http.StatusFound)
			return
		}
		handler.ServeHTTP(w, r)
	})
	for _, listener := range listeners {
		go func() { failed <- o.serve(listener, opening, log) }()
		log.Info("[lineage] also at " + o.address(listener))
	}
}
