package executor

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"dag_engine/internal/dag"
	"dag_engine/internal/run"
)

const masked = "***"

// secrets are a run's secrets with their values.
type secrets []dag.Var

// core is the part of a secret to look for. The white space around it is lost
// too easily: to an unquoted $NAME, or with an output's trailing newlines.
func core(secret dag.Var) string { return strings.TrimSpace(secret.Value) }

// withQuoted adds the spelling that each secret has in a JSON string, where that is
// another. The engine itself writes it so, in a foreach step's output and an http step's body.
func (s secrets) withQuoted() secrets {
	all := slices.Clip(s)
	for _, secret := range s {
		if quoted := run.InsideJSONString(core(secret)); quoted != core(secret) {
			all = append(all, dag.Var{Name: run.QuotedSecret + secret.Name, Value: quoted})
		}
	}
	return all
}

// span is where a secret stands in some text.
type span struct{ start, end, secret int }

// find returns every place that holds a secret, overlapping ones too, by start and longest first.
func (s secrets) find(text []byte) (spans []span) {
	for i, secret := range s {
		wanted := []byte(core(secret))
		for from := 0; len(wanted) > 0; from++ {
			at := bytes.Index(text[from:], wanted)
			if at < 0 {
				break
			}
			from += at
			spans = append(spans, span{from, from + len(wanted), i})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return spans
}

func (s secrets) mask(text string) string {
	var result strings.Builder
	m := masker{secrets: s, to: &result}
	_, _ = m.Write([]byte(text))
	m.flush()
	return result.String()
}

// refer puts references in place of the secrets in an output, so that it can
// be stored. They are marked with NUL, which no output holds.
func (s secrets) refer(output string) string {
	var result strings.Builder
	done := 0
	for _, found := range s.find([]byte(output)) {
		if found.start >= done {
			result.WriteString(output[done:found.start] + "\x00" + s[found.secret].Name + "\x00")
			done = found.end
		}
	}
	return result.String() + output[done:]
}

// refill reverses refer, with the values that the secrets have now.
func (s secrets) refill(stored string) (string, error) {
	parts := strings.Split(stored, "\x00")
	for i := 1; i < len(parts); i += 2 {
		name := strings.TrimLeft(parts[i], run.QuotedSecret)
		quotings := len(parts[i]) - len(name)
		at := slices.IndexFunc(s, func(secret dag.Var) bool { return secret.Name == name })
		if at < 0 {
			return "", fmt.Errorf("it holds the secret %s, which is not available now", name)
		}
		for parts[i] = core(s[at]); quotings > 0; quotings-- {
			parts[i] = run.InsideJSONString(parts[i])
		}
	}
	return strings.Join(parts, ""), nil
}

// masker hides secrets in a stream, however its writes divide them. It holds
// back only an ending that could be the beginning of one.
type masker struct {
	secrets secrets
	to      io.Writer

	mu   sync.Mutex
	held []byte
	// covered counts the leading bytes of held that the last mask already stands for.
	covered int
}

func (m *masker) Write(p []byte) (int, error) {
	if len(m.secrets) == 0 {
		return m.to.Write(p)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	text := p
	if len(m.held) > 0 {
		text = slices.Concat(m.held, p)
	}
	return len(p), m.emit(text, len(text)-m.secrets.longestBeginning(text))
}

// flush lets go of what is held, at the end of the stream.
func (m *masker) flush() {
	m.mu.Lock()
	defer m.mu.Unlock()
	_ = m.emit(m.held, len(m.held)) // the log keeps its own failure
}

// emit writes text up to end, masked, and holds the rest.
func (m *masker) emit(text []byte, end int) (err error) {
	var out []byte
	done := m.covered
	for _, found := range m.secrets.find(text) {
		if found.start >= end {
			break
		}
		if found.start >= done {
			out = append(append(out, text[done:found.start]...), masked...)
		}
		done = max(done, found.end)
	}
	if plain := text[min(done, end):end]; out == nil {
		out = plain
	} else {
		out = append(out, plain...)
	}
	if len(out) > 0 {
		_, err = m.to.Write(out)
	}
	m.held, m.covered = bytes.Clone(text[end:]), max(0, done-end)
	return err
}

// longestBeginning is the length of the longest ending of text with which a secret begins, short of all of it.
func (s secrets) longestBeginning(text []byte) (longest int) {
	for _, secret := range s {
		wanted := core(secret)
		for n := min(len(wanted)-1, len(text)); n > longest; n-- {
			if string(text[len(text)-n:]) == wanted[:n] {
				longest = n
			}
		}
	}
	return longest
}
