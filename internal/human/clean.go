package human

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
)

const (
	escape  = 0x1b
	tabStop = 8
)

// Clean returns what a line would leave on a terminal of its own, as text that
// cannot move the cursor or change a mode. Colours are kept if color is set, and
// end with the line.
func Clean(line []byte, color bool) string {
	line = bytes.TrimRight(line, "\r\n")
	line = line[bytes.LastIndexByte(line, '\r')+1:] // A progress bar leaves its last state.

	out := make([]byte, 0, len(line))
	tinted := false
	lastTab, lastTint := 0, 0 // where each ends in out
	for len(line) > 0 {
		r, n := utf8.DecodeRune(line)
		switch {
		case r == escape:
			n = sequenceLength(line)
			if color && isTint(line[:n]) {
				out = append(out, line[:n]...)
				tinted, lastTint = true, len(out)
			}
		case r == '\t':
			column := displaywidth.Options{ControlSequences: true}.Bytes(out[lastTab:])
			out = append(out, strings.Repeat(" ", tabStop-column%tabStop)...)
			lastTab = len(out)
		case r == '\b':
			_, last := utf8.DecodeLastRune(out[max(lastTab, lastTint):])
			out = out[:len(out)-last]
		case !unicode.IsControl(r):
			out = utf8.AppendRune(out, r)
		}
		line = line[n:]
	}
	if tinted {
		out = append(out, "\x1b[0m"...)
	}
	return string(out)
}

// sequenceLength measures the escape sequence that text begins with.
func sequenceLength(text []byte) int {
	if len(text) == 1 {
		return 1
	}
	switch text[1] {
	case '[':
		return throughFinal(text, 2, '?')
	case ']', 'P', 'X', '^', '_':
		// A string, such as a window title. It ends at a bell or at the next sequence.
		if end := bytes.IndexAny(text[2:], "\a\x1b"); end >= 0 {
			return 2 + end
		}
		return len(text)
	default:
		return throughFinal(text, 1, '/')
	}
}

// throughFinal passes over bytes from space to lastInner, and the final byte after them.
func throughFinal(text []byte, i int, lastInner byte) int {
	for i < len(text) && ' ' <= text[i] && text[i] <= lastInner {
		i++
	}
	if i < len(text) && lastInner < text[i] && text[i] <= '~' {
		i++
	}
	return i
}

func isTint(sequence []byte) bool {
	rest, ok := bytes.CutPrefix(sequence, []byte("\x1b["))
	return ok && string(bytes.TrimLeft(rest, "0123456789;:")) == "m"
}
