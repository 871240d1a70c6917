package dag

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// The forms of single values.
var (
	// text is empty when null or only white space.
	text = form[string]{(*parser).text, textSchema}
	// literal is text in which even null and ~ stay as typed.
	literal = form[string]{(*parser).literal, textSchema}
	// template is a literal whose variables are expanded at run time.
	template = checked(literal, checkReferences)
	// location is a template, such as a path, that is empty when null.
	location = checked(form[string]{(*parser).location, textSchema}, checkReferences)

	boolean    = form[bool]{(*parser).boolean, func() schema { return schema{"type": "boolean"} }}
	count      = integer(0, math.MaxInt32)
	seconds    = form[time.Duration]{(*parser).seconds, func() schema { return schema{"type": "number", "minimum": 0, "maximum": maxSeconds} }}
	span       = form[time.Duration]{(*parser).span, textSchema}
	multiplier = form[float64]{(*parser).multiplier, func() schema { return schema{"type": "number", "minimum": 1} }}
)

// maxSeconds, about 31 years, keeps sums of durations far from overflow.
const maxSeconds = 1_000_000_000

// checked adds a check to a form of text. Empty text is not checked.
func checked(f form[string], check func(string) error) form[string] {
	read := func(p *parser, v value) string {
		s := f.read(p, v)
		if s != "" {
			p.check(v.Node, check(s))
		}
		return s
	}
	return form[string]{read, f.schema}
}

// choice is the form of one word out of a few.
func choice(words ...string) form[string] {
	read := func(p *parser, v value) string {
		word := p.text(v)
		if word != "" && !slices.Contains(words, word) {
			p.errorf(v.Node, "%s cannot be %s%s", v.key, quote(word), suggestOrList(word, words))
		}
		return word
	}
	return form[string]{read, func() schema { return schema{"enum": words} }}
}

func integer(least, most int) form[int] {
	read := func(p *parser, v value) int {
		n, err := strconv.Atoi(v.Value)
		if !isNull(v.Node) && (err != nil || n < least || n > most) {
			bounds := fmt.Sprintf("from %d to %d", least, most)
			if most == math.MaxInt32 && n <= most {
				bounds = fmt.Sprintf("of %d or more", least)
			}
			p.errorf(v.Node, "%s must be a whole number %s, not %s", v.key, bounds, describe(v.Node))
		}
		return n
	}
	return form[int]{read, func() schema { return schema{"type": "integer", "minimum": least, "maximum": most} }}
}

func (p *parser) literal(v value) string {
	switch {
	case v.Kind == yaml.MappingNode:
		p.errorf(v.Node, `%s must be text, not a map (put text that holds ": " or starts with { in quotes)`, shorten(v.key))
	case v.Kind == yaml.SequenceNode:
		p.errorf(v.Node, "%s must be text, not a list (put text that starts with [ in quotes, and several lines in a | block)", shorten(v.key))
	case !strings.HasPrefix(v.Tag, "!!"):
		// Otherwise "! grep -q x" would silently lose its negation.
		p.errorf(v.Node, "YAML takes %s for a tag and drops it (put the value in quotes)", quote(v.Tag))
	}
	return v.Value
}

func (p *parser) text(v value) string {
	if isBlank(v.Node) {
		return ""
	}
	return p.literal(v)
}

func (p *parser) location(v value) string {
	if isNull(v.Node) && v.Value != "~" { // which is null to YAML, but home to people
		return ""
	}
	return p.literal(v)
}

func (p *parser) boolean(v value) bool {
	switch strings.ToLower(v.Value) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	if !isNull(v.Node) {
		p.errorf(v.Node, "%s must be true or false, not %s", v.key, describe(v.Node))
	}
	return false
}

func (p *parser) seconds(v value) time.Duration {
	n, ok := parseNumber(v.Value)
	switch {
	case isNull(v.Node) || ok && n == 0:
	case ok && n > maxSeconds:
		p.errorf(v.Node, "%s must be at most %d seconds", v.key, maxSeconds)
	case ok && n > 0:
		// Never round down to zero, which means no limit.
		return max(time.Duration(math.Round(n*float64(time.Second))), 1)
	default:
		hint := "such as 30 or 0.5"
		if meant, err := time.ParseDuration(v.Value); err == nil && meant > 0 {
			hint = "write " + strconv.FormatFloat(meant.Seconds(), 'f', -1, 64)
		}
		p.errorf(v.Node, "%s must be a number of seconds, not %s (%s)", v.key, describe(v.Node), hint)
	}
	return 0
}

func (p *parser) span(v value) time.Duration {
	if isNull(v.Node) {
		return 0
	}
	length, err := ParseSpan(v.Value)
	if err != nil {
		p.errorf(v.Node, "%s must be a length of time, not %s (write a number and a unit, such as 90m, 6h or 2d)", v.key, describe(v.Node))
	}
	return length
}

// ParseSpan reads a length of time such as 90m, 1h30m, 30d or 1d12h.
func ParseSpan(text string) (length time.Duration, err error) {
	days, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		days, rest = "0", text
	}
	if rest != "" || !hasDays {
		length, err = time.ParseDuration(rest)
	}
	count, ok := parseNumber(days)
	if total := count*24*60*60 + length.Seconds(); err != nil || !ok || count < 0 || length < 0 || total > maxSeconds {
		return 0, fmt.Errorf("%q is not a length of time, such as 90m, 6h or 30d", text)
	}
	return length + time.Duration(count*float64(24*time.Hour)), nil
}

func (p *parser) multiplier(v value) float64 {
	n, ok := parseNumber(v.Value)
	if !isNull(v.Node) && (!ok || n < 1) {
		p.errorf(v.Node, "%s must be a number of 1 or more, not %s (2 doubles each wait)", v.key, describe(v.Node))
	}
	return n
}
