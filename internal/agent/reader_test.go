package agent

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"
)

// read feeds output in pieces that end in the middle of lines.
func read(name, output string) (Reply, []string) {
	var progress []string
	r := Agent{preset: presetNamed(name)}.NewReader(func(line string) { progress = append(progress, line) })
	for piece := range slices.Chunk([]byte(output), 97) {
		_, _ = r.Write(piece)
	}
	return r.Reply(), progress
}

// The files in testdata are what the versions named in docs/agents.md printed,
// with a mock for a model: asked to write in /tmp, to go on, to write elsewhere, and refused by the model's server.
func TestRealOutput(t *testing.T) {
	costs := map[string]float64{"claude": 0.0003, "opencode": 0.003}
	for _, name := range presetNames() {
		t.Run(name, func(t *testing.T) {
			fixture := func(kind string) (Reply, []string) {
				output, err := os.ReadFile("testdata/" + name + "-" + kind + ".jsonl")
				if err != nil {
					t.Fatal(err)
				}
				return read(name, string(output))
			}
			first, progress := fixture("answer")
			if first.Answer != "The audit is done.\nNo stale claims." || first.Conversation == "" ||
				math.Abs(first.CostUSD-costs[name]) > 1e-9 || first.Error != "" || len(first.Denied) > 0 {
				t.Errorf("answer: %+v", first)
			}
			if len(progress) != 2 || progress[0] != "I will write the findings." || !strings.HasSuffix(progress[1], " /tmp/audit-"+name+".md") {
				t.Errorf("progress: %q", progress)
			}
			if got, _ := fixture("resumed"); got.Answer != "I remember the audit." || got.Conversation != first.Conversation {
				t.Errorf("resumed: %+v", got)
			}
			if got, _ := fixture("denied"); len(got.Denied) != 1 || !strings.Contains(got.Denied[0], "/srv/outside/") {
				t.Errorf("denied: %+v", got)
			}
			if got, _ := fixture("error"); !strings.Contains(got.Error, "the mock refuses") || got.Answer != "" {
				t.Errorf("error: %+v", got)
			}
		})
	}
}

func TestOddLinesAreSurvived(t *testing.T) {
	got, progress := read("claude", "Update available!\n\n[1]\n"+`{"type":"result","message":"text","result":"done"}`)
	if got.Answer != "done" || !slices.Equal(progress, []string{"Update available!"}) {
		t.Errorf("got %+v, progress %q", got, progress)
	}
}

func TestCodexRecovers(t *testing.T) {
	got, _ := read("codex", `{"type":"error","message":"Reconnecting"}
{"type":"item.completed","item":{"type":"file_change","changes":[{"path":"a"}],"status":"failed"}}
{"type":"item.completed","item":{"type":"file_change","changes":[{"path":"a"}],"status":"completed"}}
{"type":"turn.completed"}`)
	if got.Error != "" || len(got.Denied) > 0 {
		t.Errorf("got %+v", got)
	}
}
