package run

import (
	"maps"
	"reflect"
)

// Outputs holds output variables by name. Steps share one map for as long as
// they see the same outputs, so it is never changed once it is handed on.
type Outputs map[string]Output

// Output is the value of an output variable.
type Output struct {
	Value string
	// Where two steps set one name the deeper wins, which a descendant always
	// is, and then the later in the file. Timing never decides.
	depth int
	from  StepID
}

func (o Outputs) add(name string, next Output) {
	held, ok := o[name]
	if !ok || next.depth > held.depth || next.depth == held.depth && next.from > held.from {
		o[name] = next
	}
}

func (o Outputs) with(name string, output Output) Outputs {
	extended := o.clone()
	extended[name] = output
	return extended
}

func (o Outputs) clone() Outputs {
	copied := make(Outputs, len(o)+1)
	maps.Copy(copied, o)
	return copied
}

func (o Outputs) same(other Outputs) bool {
	return reflect.ValueOf(o).UnsafePointer() == reflect.ValueOf(other).UnsafePointer()
}

func (n *node) ownOutput() (Output, bool) {
	if n.Output == nil || n.Spec.Output == "" {
		return Output{}, false
	}
	depth := n.depth
	switch {
	case n.closes():
		depth = n.Place // deeper than any step
	case n.Handler:
		depth = -1
	}
	return Output{*n.Output, depth, n.id}, true
}

func (n *node) inherit(outputs Outputs) {
	if last := len(n.inherited) - 1; len(outputs) > 0 && (last < 0 || !n.inherited[last].same(outputs)) {
		n.inherited = append(n.inherited, outputs)
	}
}

// visibleOutputs merges what the node inherited, once.
func (n *node) visibleOutputs() Outputs {
	if len(n.inherited) == 0 {
		return nil
	}
	if len(n.inherited) > 1 {
		merged := Outputs{}
		for _, outputs := range n.inherited {
			for name, output := range outputs {
				merged.add(name, output)
			}
		}
		n.inherited = []Outputs{merged}
	}
	return n.inherited[0]
}
