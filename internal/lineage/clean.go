package lineage

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"dag_engine/internal/openlineage"
)

const (
	// MaxEventBytes is the size of the largest event.
	MaxEventBytes = 32 << 20
	// maxNesting leaves room for every JSON library to read an answer that holds a facet.
	maxNesting = 200
	// maxItems bounds the memory that a list of empty objects takes once it is decoded.
	maxItems = 1_000_000
	// maxURI is how far into a URI passwords are looked for.
	maxURI = 4096
)

// Decode reads a request's JSON into v, without the passwords of any URI in
// it. Its errors are Invalid.
func Decode(body []byte, v any) error {
	cleaned, err := clean(body)
	if err != nil {
		return err
	}
	return decode("", cleaned, v)
}

// clean returns JSON in the form in which it is stored: compact, and without passwords.
func clean(body []byte) ([]byte, error) {
	if len(body) > MaxEventBytes {
		return nil, invalid("", "the event is larger than %d MiB", MaxEventBytes>>20)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, body); err != nil {
		return nil, invalid("", "the body is not JSON: %v", err)
	}
	text := compact.Bytes()
	cleaned := make([]byte, 0, len(text))
	var at path
	for i := 0; i < len(text); i++ {
		if text[i] != '"' {
			if at = at.after(text[i]); len(at) > maxNesting {
				return nil, invalid(at.String(), "is nested more than %d deep", maxNesting)
			} else if text[i] == ',' && at[len(at)-1].index >= maxItems {
				return nil, invalid(at.String(), "is past the %d items that an array or object may have", maxItems)
			}
			cleaned = append(cleaned, text[i])
			continue
		}
		literal := text[i:stringEnd(text, i)]
		i += len(literal) - 1
		if i+1 < len(text) && text[i+1] == ':' {
			at[len(at)-1].key = literal[1 : len(literal)-1]
		}
		if !utf8.Valid(literal) {
			return nil, invalid(at.String(), "is not valid UTF-8")
		}
		cleaned = append(cleaned, cleanLiteral(literal)...)
	}
	return cleaned, nil
}

// stringEnd returns the offset just after the string that starts at an offset of valid JSON.
func stringEnd(text []byte, start int) int {
	end := start + 1
	for ; text[end] != '"'; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	return end + 1
}

func cleanLiteral(literal []byte) []byte {
	escaped := bytes.IndexByte(literal, '\\') >= 0
	if !escaped && (!bytes.ContainsAny(literal, "@=") || !bytes.Contains(literal, []byte("://"))) {
		return literal
	}
	var text string
	_ = json.Unmarshal(literal, &text) // it is valid
	if safe := WithoutPasswords(text); safe != text {
		literal, _ = json.Marshal(safe)
	}
	return literal
}

// WithoutPasswords removes those of URIs anywhere in a text, such as a query or an error message.
func WithoutPasswords(text string) string {
	var safe strings.Builder
	for i, part := range strings.Split(text, "://") {
		end := strings.IndexAny(part, " \t\r\n\"")
		if end < 0 {
			end = len(part)
		}
		end = min(end, maxURI)
		switch {
		case i == 0:
			safe.WriteString(part)
		case strings.HasPrefix(part, "/"): // a local path, in which ? and @ mean nothing
			safe.WriteString("://" + part)
		default:
			safe.WriteString(openlineage.WithoutPasswords("://"+part[:end]) + part[end:])
		}
	}
	return safe.String()
}

// path is a place in a JSON document.
type path []pathStep

type pathStep struct {
	array bool
	index int
	key   []byte
}

// after returns the place that follows a byte outside any string.
func (p path) after(c byte) path {
	switch c {
	case '{', '[':
		return append(p, pathStep{array: c == '['})
	case '}', ']':
		return p[:len(p)-1]
	case ',':
		p[len(p)-1].index++
	}
	return p
}

func (p path) String() string {
	const shown = 8
	var text string
	for _, step := range p[:min(len(p), shown)] {
		if step.array {
			text += fmt.Sprintf("[%d]", step.index)
		} else {
			text += fmt.Sprintf(".%.60s", bytes.ToValidUTF8(step.key, []byte("?")))
		}
	}
	return strings.TrimPrefix(text, ".")
}

// decode reads the valid JSON of a member into v.
func decode(member string, text []byte, v any) error {
	err := json.Unmarshal(text, v)
	if err == nil {
		return nil
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return invalid(member, "cannot be read: %v", err)
	}
	wanted := "an object"
	if kind := mismatch.Type.Kind(); kind == reflect.String {
		wanted = "a string"
	} else if kind == reflect.Slice {
		wanted = "an array"
	}
	// The path that encoding/json gives has the Go names of embedded structs in it.
	field := strings.NewReplacer("Event.", "", "datasetDetails.", "", "Transformation.", "").Replace(mismatch.Field)
	if member = strings.Trim(member+"."+field, "."); member == "" {
		return invalid("", "the body must be %s, not a JSON %s", wanted, mismatch.Value)
	}
	return invalid(member, "must be %s, not a JSON %s", wanted, mismatch.Value)
}
