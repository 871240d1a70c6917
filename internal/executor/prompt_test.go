package executor

import (
	"testing"

	"dag_engine/internal/agent"
	"dag_engine/internal/run"
)

func TestCostCountsEachTurnOnce(t *testing.T) {
	report := &run.Report{}
	for _, turn := range []struct {
		continued string
		reply     agent.Reply
		want      float64
	}{
		{"", agent.Reply{Conversation: "a", CostUSD: 1, CostIsTotal: true}, 1},
		{"", agent.Reply{Conversation: "b", CostUSD: 2, CostIsTotal: true}, 3},
		{"b", agent.Reply{CostUSD: 6, CostIsTotal: true}, 7},
		{"b", agent.Reply{}, 7},
		{"b", agent.Reply{CostUSD: 8}, 15},
	} {
		if report = updated(*report, "x", turn.continued, turn.reply); report.CostUSD != turn.want || report.Conversation == "" {
			t.Fatalf("after %+v: %+v", turn, report)
		}
	}
}
