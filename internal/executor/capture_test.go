package executor

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dag_engine/internal/dag"
)

func TestCaptureAroundTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		writes := rapid.SliceOf(rapid.StringMatching(`[x\n]{0,4}`)).Draw(t, "writes")
		writes = append([]string{strings.Repeat("x", dag.MaxValueSize-4)}, writes...)
		var c capture
		for _, write := range writes {
			_, _ = c.Write([]byte(write))
		}
		got, want := c.take(), strings.TrimRight(strings.Join(writes, ""), "\n")
		if fits := len(want) <= dag.MaxValueSize; fits && got != want || !fits && checkVariable(got) == nil {
			t.Fatalf("took %d bytes of %d", len(got), len(want))
		}
	})
}
