package executor

import (
	"bytes"
	"sync"

	"dag_engine/internal/dag"
)

// capture keeps enough of a stream to tell whether, less its trailing newlines, it fits a variable.
type capture struct {
	mu   sync.Mutex
	data []byte
	over bool
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	room := min(len(p), dag.MaxValueSize+1-len(c.data))
	c.data = append(c.data, p[:room]...)
	c.over = c.over || len(bytes.TrimRight(p[room:], "\n")) > 0
	return len(p), nil
}

// take returns the stream so far without its trailing newlines or, if that is
// too long for a variable, a beginning that is too.
func (c *capture) take() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.over {
		return string(c.data)
	}
	return string(bytes.TrimRight(c.data, "\n"))
}
