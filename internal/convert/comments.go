package convert

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A place is a key or a list item of the new file that came from a line of the source.
type place struct{ node, value *yaml.Node }

// keepComments copies each comment of a source to what became of its line, or of the nearest line above.
func keepComments(source, built *yaml.Node) {
	places := placesIn(built, nil)
	slices.SortStableFunc(places, func(a, b place) int { return a.node.Line - b.node.Line })
	places = slices.CompactFunc(places, func(a, b place) bool { return a.node.Line == b.node.Line })
	find := func(line int) (int, bool) {
		return slices.BinarySearchFunc(places, line, func(p place, line int) int { return p.node.Line - line })
	}
	top := built.Content[0]
	at := func(line int) place {
		switch i, exact := find(line); {
		case exact:
			return places[i]
		case i > 0:
			return place{node: places[i-1].node}
		}
		return place{node: top}
	}

	addComment(&top.HeadComment, source.HeadComment)
	if isMap(source) && len(source.Content) > 0 {
		addComment(&top.HeadComment, source.Content[0].HeadComment)
	}
	seen := map[*yaml.Node]bool{source: true}
	walk(source, func(n *yaml.Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		p := at(n.Line)
		if n != source.Content[0] {
			addComment(&p.node.HeadComment, n.HeadComment)
		}
		if isText(p.value) && p.value.Style != yaml.LiteralStyle && p.value.LineComment == "" {
			p.value.LineComment = n.LineComment
		} else {
			addComment(&p.node.HeadComment, n.LineComment)
		}
		if next, _ := find(n.Line + 1); next < len(places) {
			addComment(&places[next].node.HeadComment, n.FootComment)
		} else {
			addComment(&built.FootComment, n.FootComment)
		}
	})
	addComment(&built.FootComment, source.FootComment)
}

func placesIn(n *yaml.Node, places []place) []place {
	for i, child := range n.Content {
		switch {
		case child.Line == 0 || n.Style == yaml.FlowStyle:
		case isList(n):
			places = append(places, place{node: child})
		case i%2 == 0:
			places = append(places, place{child, n.Content[i+1]})
		}
		places = placesIn(child, places)
	}
	return places
}

// addComment leaves out the line that points editors at Dagu's schema.
func addComment(to *string, comment string) {
	for line := range strings.Lines(comment) {
		if line = strings.TrimSpace(line); line != "" && !strings.Contains(line, "yaml-language-server:") {
			*to = strings.TrimPrefix(*to+"\n"+line, "\n")
		}
	}
}
