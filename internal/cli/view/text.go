package view

import (
	"strings"

	"github.com/clipperhouse/displaywidth"
)

// cells measures text as a terminal shows it.
var cells = displaywidth.Options{ControlSequences: true}

func width(text string) int { return cells.String(text) }

// clip cuts text down to a number of columns.
func clip(text string, columns int) string {
	if columns <= 0 {
		return ""
	}
	return cells.TruncateString(text, columns, "…")
}

func padRight(text string, columns int) string {
	return text + strings.Repeat(" ", max(columns-width(text), 0))
}

func padLeft(text string, columns int) string {
	return strings.Repeat(" ", max(columns-width(text), 0)) + text
}
