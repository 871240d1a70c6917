package human

import (
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestClean(t *testing.T) {
	for name, c := range map[string]struct{ line, want string }{
		"plain text":      {"año 日本\n", "año 日本"},
		"CRLF":            {"dos\r\n", "dos"},
		"progress bar":    {"10%\r55%\r100%\n", "100%"},
		"backspace":       {"\bab\bc", "ac"},
		"tabs":            {"a\t日本\tb", "a       日本    b"},
		"cursor movement": {"\x1b[2J\x1b[1;1Ha\x1b[?25l\x1bc\x1b(Bb", "ab"},
		"window title":    {"\x1b]0;title\aa\x1b]8;;url\x1b\\b", "ab"},
		"cut sequence":    {"a\x1b[3", "a"},
		"C1 and NUL":      {"a\u009b\x00b", "ab"},
		"not UTF-8":       {"a\xffb", "a\uFFFDb"},
		"colour":          {"\x1b[1;31mred", "red"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := Clean([]byte(c.line), false); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestCleanKeepsColourWithinItsLine(t *testing.T) {
	if got := Clean([]byte("\x1b[1;31m\bred\x1b[>4;2m\x1b[K\n"), true); got != "\x1b[1;31mred\x1b[0m" {
		t.Errorf("got %q", got)
	}
}

func TestCleanLeavesNoControlCharacter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.SliceOf(rapid.SampledFrom([]byte("\x1b\x1b[]P\\m;1a \a\b\t\r\x00\x9b\xc2"))).Draw(t, "line")
		if got := Clean(line, false); !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("Clean(%q) = %q", line, got)
		}
	})
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second:              "0ms",
		42 * time.Millisecond:     "42ms",
		59_999 * time.Millisecond: "59.9s",
		242 * time.Second:         "4m02s",
		242 * time.Minute:         "4h02m",
	} {
		if got := Duration(d); got != want {
			t.Errorf("got %q", got)
		}
	}
}
