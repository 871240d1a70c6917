package marquezcli

import (
	"fmt"
	"maps"
	"strings"
)

// label names a node, with its namespace where that differs from the root's.
func (g *graph) label(n *node) string {
	label := n.name.Name
	if n.name.Namespace != "" && (g.root == nil || n.name.Namespace != g.root.name.Namespace) {
		label += " (" + n.name.Namespace + ")"
	}
	return printable(label)
}

func (g *graph) title(n *node) string { return printable(strings.ToLower(n.Type)) + " " + g.label(n) }

// text draws a tree each way from the root, and then lists the other nodes.
func (g *graph) text() string {
	var out strings.Builder
	shown := map[*node]bool{}
	if g.root != nil {
		fmt.Fprintln(&out, g.title(g.root))
		for _, way := range []string{upstream, downstream} {
			seen := map[*node]bool{g.root: true}
			if len(g.neighbours(g.root, way)) > 0 {
				fmt.Fprintf(&out, "\n%s:\n", way)
				g.tree(&out, g.root, way, "", seen)
			}
			maps.Copy(shown, seen)
		}
	}
	if len(shown) < len(g.Nodes) {
		fmt.Fprint(&out, "\nnearby:\n")
	}
	for _, n := range g.Nodes {
		if !shown[n] {
			fmt.Fprintf(&out, "  %s\n", g.title(n))
		}
	}
	return out.String()
}

// tree opens each node once, so loops end and diamonds stay small.
func (g *graph) tree(out *strings.Builder, from *node, way, indent string, seen map[*node]bool) {
	next := g.neighbours(from, way)
	for i, n := range next {
		branch, trunk := "├─ ", "│  "
		if i == len(next)-1 {
			branch, trunk = "└─ ", "   "
		}
		if seen[n] {
			fmt.Fprintf(out, "%s%s%s (see above)\n", indent, branch, g.title(n))
			continue
		}
		seen[n] = true
		fmt.Fprintf(out, "%s%s%s\n", indent, branch, g.title(n))
		g.tree(out, n, way, indent+trunk, seen)
	}
}

func (g *graph) dot() string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	body := g.diagram(escape, `  n%d [shape=box, label="%s"];`, `  n%d [shape=cylinder, label="%s"];`, "  n%d -> n%d;")
	return "digraph lineage {\n  rankdir=LR;\n" + body + "}\n"
}

func (g *graph) mermaid() string {
	escape := strings.NewReplacer("#", "#35;", `"`, "#34;", "<", "#60;", ">", "#62;", "&", "#38;", "`", "#96;", "%", "#37;")
	return "flowchart LR\n" + g.diagram(escape, `  n%d["%s"]`, `  n%d[("%s")]`, "  n%d --> n%d")
}

// diagram writes a line for each node and edge. Nodes go by number, so that names appear only in labels.
func (g *graph) diagram(escape *strings.Replacer, job, dataset, arrow string) string {
	var out strings.Builder
	numbers := map[*node]int{}
	for i, n := range g.Nodes {
		numbers[n] = i
		shape := dataset
		if n.isJob() {
			shape = job
		}
		fmt.Fprintf(&out, shape+"\n", i, escape.Replace(g.label(n)))
	}
	for i, n := range g.Nodes {
		for _, next := range g.neighbours(n, downstream) {
			fmt.Fprintf(&out, arrow+"\n", i, numbers[next])
		}
	}
	return out.String()
}
