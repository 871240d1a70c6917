package dag

import (
	"reflect"
	"testing"
)

func TestPromptsInheritDefaults(t *testing.T) {
	d, problems := Parse("t.yaml", []byte(`name: t
defaults: {agent: codex, model: big}
steps:
  - {name: a, prompt: one}
  - {name: b, prompt: two, category: quick, model: small}
  - {name: c, command: "true"}
`))
	if d == nil {
		t.Fatal(problems)
	}
	for i, want := range []*Prompt{{Text: "one", Agent: "codex", Model: "big"}, {Text: "two", Category: "quick", Model: "small"}, nil} {
		if got := d.Steps[i].Prompt; !reflect.DeepEqual(got, want) {
			t.Errorf("step %d has %+v, want %+v", i, got, want)
		}
	}
}
