// Package view draws runs and DAGs for people, on a terminal or in a pipe. It is
// given documents and events, and reads nothing itself.
package view

import (
	"io"
	"os"

	"golang.org/x/term"

	"dag_engine/internal/run"
)

// Style says whether text may be coloured. Colour only ever repeats what marks
// and words already say. The zero value is plain text.
type Style struct{ Color bool }

// StyleFor returns the style that suits a destination.
func StyleFor(w io.Writer) Style {
	return Style{Color: IsTerminal(w) && os.Getenv("NO_COLOR") == ""}
}

// IsTerminal reports whether w is a terminal that understands escape sequences.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
}

// tint is the parameter of a Select Graphic Rendition sequence.
type tint string

const (
	bold    tint = "1"
	faint   tint = "2"
	red     tint = "31"
	green   tint = "32"
	yellow  tint = "33"
	blue    tint = "34"
	magenta tint = "35"
	cyan    tint = "36"

	resetTint = "\x1b[0m"
)

func (st Style) paint(t tint, text string) string {
	if !st.Color || text == "" {
		return text
	}
	return "\x1b[" + string(t) + "m" + text + resetTint
}

// look is how a status is drawn.
type look struct {
	mark string
	tint tint
}

func lookOf(status string) look {
	switch run.Status(status) {
	case run.Running:
		return look{"●", cyan}
	case run.Retrying:
		return look{"↻", yellow}
	case run.Waiting:
		return look{"◔", magenta}
	case run.Success:
		return look{"✓", green}
	case run.Failed:
		return look{"✗", red}
	case run.Cancelled:
		return look{"⊘", yellow}
	case run.Skipped:
		return look{"–", faint}
	default:
		return look{"○", faint}
	}
}

func (st Style) mark(status string) string {
	l := lookOf(status)
	return st.paint(l.tint, l.mark)
}

// status is the mark and the word.
func (st Style) status(status string) string {
	l := lookOf(status)
	return st.paint(l.tint, l.mark+" "+status)
}

// stepTint tells apart the output of neighbouring steps. Red would read as an error.
func stepTint(number int) tint {
	tints := [...]tint{cyan, magenta, blue, yellow, green}
	return tints[number%len(tints)]
}
