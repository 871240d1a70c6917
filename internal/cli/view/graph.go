package view

import (
	"fmt"
	"strings"

	"dag_engine/internal/dag"
)

// Nodes are called by their position, so a name only ever stands inside a label.

// Mermaid draws a DAG as a Mermaid flowchart.
func Mermaid(d *dag.DAG) string {
	label := strings.NewReplacer(
		`"`, "#34;", "#", "#35;", "$", "#36;", "%", "#37;", "&", "#38;", "<", "#60;", ">", "#62;", `\`, "#92;", "`", "#96;")
	return "flowchart TD\n" + diagram(d, label, "  s%d[\"%s\"]\n", "  s%d --> s%d\n")
}

// DOT draws a DAG in the language of Graphviz.
func DOT(d *dag.DAG) string {
	label := strings.NewReplacer(`"`, `\"`, `\`, `\\`, "&", "&amp;")
	return `digraph "` + label.Replace(d.Name) + "\" {\n  node [shape=box];\n" +
		diagram(d, label, "  s%d [label=\"%s\"];\n", "  s%d -> s%d;\n") + "}\n"
}

func diagram(d *dag.DAG, label *strings.Replacer, nodeFormat, edgeFormat string) string {
	var b strings.Builder
	for i := range d.Steps {
		fmt.Fprintf(&b, nodeFormat, i, label.Replace(d.Steps[i].Name))
	}
	for i := range d.Steps {
		for _, next := range d.Dependents(i) {
			fmt.Fprintf(&b, edgeFormat, i, next)
		}
	}
	return b.String()
}
