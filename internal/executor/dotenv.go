package executor

import (
	"errors"
	"fmt"
	"strings"

	"dag_engine/internal/dag"
)

// Dotenv files are read here, not by a library, so that their values expand by
// the same rules as all others, and so that no error quotes a password.

const maxDotenv = 1 << 20

// readDotenv returns a file's variables, and sets them in v as it goes.
func readDotenv(path string, v *variables) (read []dag.Var, err error) {
	text, err := readText(path, maxDotenv+1)
	if err != nil {
		return nil, fmt.Errorf("dotenv: %w; the path is relative to the DAG's file", err)
	} else if len(text) > maxDotenv {
		return nil, fmt.Errorf("dotenv: %s is larger than 1 MiB", path)
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)

	for line := 1; text != ""; {
		entry, rest, err := cutDotenvEntry(text)
		if err == nil && entry.Name != "" {
			var unset []string
			if entry.Value, unset, err = dag.ExpandLenient(entry.Value, v.lookup); err != nil {
				err = errors.New("the value holds a $ that cannot be expanded; to keep it, put the value in single quotes")
			} else if err = checkVariable(entry.Value); len(unset) > 0 {
				v.warn(fmt.Sprintf("%s:%d: %s uses a variable that is not set; to keep a $, put the value in single quotes", path, line, entry.Name))
			}
			v.set(entry.Name, value{text: entry.Value})
			read = append(read, entry)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, line, err)
		}
		line += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	return read, nil
}

// cutDotenvEntry reads one NAME=value, with the value ready for the expander.
// A blank line or a comment gives no name.
func cutDotenvEntry(text string) (entry dag.Var, rest string, err error) {
	line, rest, _ := strings.Cut(text, "\n")
	if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
		return entry, rest, nil
	}
	name, written, ok := strings.Cut(line, "=")
	words := strings.Fields(name)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if !ok || len(words) != 1 {
		return entry, "", errors.New("expected NAME=value")
	}
	entry.Name = words[0]

	quoted := strings.TrimLeft(written, " \t")
	if quoted == "" || quoted[0] != '"' && quoted[0] != '\'' {
		written, _, _ = strings.Cut(written, " #")
		written, _, _ = strings.Cut(written, "\t#")
		entry.Value = strings.ReplaceAll(strings.TrimSpace(written), `\$`, "$$")
		return entry, rest, nil
	}
	entry.Value, rest, ok = cutQuoted(text[len(line)-len(quoted):])
	if !ok {
		return entry, "", errors.New("the quote is never closed")
	}
	after, rest, _ := strings.Cut(rest, "\n")
	if after = strings.TrimSpace(after); after != "" && after[0] != '#' {
		return entry, "", errors.New("there is text after the closing quote; quote the whole value")
	}
	return entry, rest, nil
}

var dotenvEscapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\\`, `\`, `\$`, "$$")

// cutQuoted reads a quoted value, which may span lines. Single quotes keep every $ and \.
func cutQuoted(text string) (value, rest string, closed bool) {
	quote := text[0]
	for i := 1; i < len(text); i++ {
		if text[i] == '\\' && quote == '"' {
			i++
			continue
		} else if text[i] != quote {
			continue
		}
		if quote == '"' {
			value = dotenvEscapes.Replace(text[1:i])
		} else {
			value = strings.ReplaceAll(text[1:i], "$", "$$")
		}
		return value, text[i+1:], true
	}
	return "", "", false
}
