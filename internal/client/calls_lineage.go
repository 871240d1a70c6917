package client

import (
	"context"
	"encoding/json"
)

// LineageQuestion holds the parameters of GET /api/lineage.
type LineageQuestion struct {
	Name, Dir, Direction string
	Depth                int
}

// Lineage decodes what lies each way from a dataset or job into trace, a *lineage.Trace.
func (c *Client) Lineage(ctx context.Context, q LineageQuestion, trace any) error {
	answer, err := get[json.RawMessage](ctx, c, route("lineage")+query("name", q.Name, "dir", q.Dir, "direction", q.Direction, "depth", q.Depth))
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, trace)
}
