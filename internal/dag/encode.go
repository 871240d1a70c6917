package dag

import (
	"encoding/json"
	"fmt"
)

// Encode returns the form in which a run keeps its definition. Comments, layout
// and shorthands are gone, so files that mean the same encode alike.
func (d *DAG) Encode() ([]byte, error) { return json.Marshal(d) }

// Decode reverses Encode. It does not validate again: a stricter loader must
// not make a stored run unreadable.
func Decode(data []byte) (*DAG, error) {
	var d DAG
	if err := json.Unmarshal(data, &d); err != nil {
		return nil, fmt.Errorf("reading a stored definition: %w", err)
	}
	return &d, d.Link()
}
