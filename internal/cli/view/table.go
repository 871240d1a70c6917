package view

import "strings"

// table aligns rows under their headings. A column with nothing in it is left out.
func (st Style) table(headings []string, rows [][]string) string {
	widths := make([]int, len(headings))
	for _, row := range rows {
		for i, cell := range row {
			if cell != "" {
				widths[i] = max(widths[i], width(cell), len(headings[i]))
			}
		}
	}
	align := func(row []string) string {
		var line strings.Builder
		for i, cell := range row {
			if widths[i] > 0 {
				line.WriteString(padRight(cell, widths[i]+2))
			}
		}
		return strings.TrimRight(line.String(), " ")
	}
	var b strings.Builder
	b.WriteString(st.paint(faint, align(headings)) + "\n")
	for _, row := range rows {
		b.WriteString(align(row) + "\n")
	}
	return b.String()
}

// fields aligns pairs of a label and a value, leaving out those with no value.
func (st Style) fields(pairs ...[2]string) string {
	widest := 0
	for _, pair := range pairs {
		if pair[1] != "" {
			widest = max(widest, len(pair[0]))
		}
	}
	var b strings.Builder
	for _, pair := range pairs {
		if pair[1] != "" {
			b.WriteString(st.paint(faint, padRight(pair[0], widest)) + "  " + pair[1] + "\n")
		}
	}
	return b.String()
}
