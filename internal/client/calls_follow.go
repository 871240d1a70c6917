package client

import (
	"context"
	"io"
	"net/http"
	"strconv"
)

// FollowLog returns the last bytes of a log, and then what is added until its attempt ends.
func (c *Client) FollowLog(ctx context.Context, id LogID, last int64) (io.ReadCloser, error) {
	path := route("runs", id.Run, "steps", strconv.Itoa(id.Step), "logs")
	return c.send(ctx, http.MethodGet, path+query("by", "number", "attempt", id.Attempt, "stream", id.Stream, "offset", -last, "follow", true), nil)
}
