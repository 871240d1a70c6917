package client

import "context"

// Function returns an entry of the server's function registry.
func (c *Client) Function(ctx context.Context, id string) (*Function, error) {
	return get[*Function](ctx, c, route("functions", id))
}
