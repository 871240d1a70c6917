package convert

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"mvdan.cc/sh/v3/syntax"
)

// An edit replaces a part of a shell text.
type edit struct {
	from, to int
	text     string
}

// A paste is a reference that Dagu would replace before the shell saw it.
type paste struct {
	from, to int
	value    value
}

// shellText turns the references that Dagu pastes into a command into ones that
// the shell expands, also where quotes would stop it. Values thus stay data.
func (w *workflow) shellText(n *yaml.Node) string {
	text := w.text(n)
	if strings.Contains(text, "dagu start") || strings.Contains(text, "dagu enqueue") {
		w.note(n, "this command still starts Dagu (use a call step, or dag_engine run)")
	}
	pastes, masked := w.findPastes(n, text)
	if len(pastes) == 0 {
		return text
	}
	file, err := parseShell(masked)
	if err != nil {
		w.gap(n, "the references in this command cannot be converted, as it does not parse: %v", err)
		return text
	}
	var edits []edit
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.SglQuoted:
			reopen := "'"
			if node.Dollar {
				reopen = "$'"
			}
			for _, p := range takeWithin(&pastes, node, text) {
				edits = append(edits, edit{p.from, p.to, "'" + p.value.word() + reopen})
			}
		case *syntax.Redirect:
			if node.Hdoc != nil && strings.ContainsAny(text[offset(node.Word.Pos()):offset(node.Word.End())], `'"\`) {
				edits = append(edits, unquoteHereDocument(text, node, takeWithin(&pastes, node.Hdoc, text))...)
			}
		}
	}
	for _, p := range pastes {
		edits = append(edits, edit{p.from, p.to, p.bare()})
		if len(p.value) == 1 && strings.ContainsAny(strings.ReplaceAll(w.values[p.value[0].name], "$$", "`"), "`|;<>") {
			w.note(n, "%s is now data: any shell syntax in its value is not run", text[p.from:p.to])
		}
	}
	slices.SortFunc(edits, func(a, b edit) int { return a.from - b.from })
	var b strings.Builder
	done := 0
	for _, e := range edits {
		if e.from >= done {
			b.WriteString(text[done:e.from] + e.text)
			done = e.to
		}
	}
	return b.String() + text[done:]
}

func offset(p syntax.Pos) int { return int(p.Offset()) }

// findPastes also returns the text with each reference blanked out, since no shell parses ${a.b}.
func (w *workflow) findPastes(at *yaml.Node, text string) (pastes []paste, masked string) {
	mask := []byte(text)
	for i := 0; i < len(text); i++ {
		if text[i] != '$' || i > 0 && text[i-1] == '\\' {
			continue
		}
		inner, length := cutReference(text[i:])
		if v, ok := w.resolve(at, inner); ok {
			pastes = append(pastes, paste{i, i + length, v})
			copy(mask[i:], strings.Repeat("_", length))
			i += length - 1
		}
	}
	return pastes, string(mask)
}

// takeWithin removes the pastes inside a quoted node. It returns those that Dagu makes even there, which $1 is not.
func takeWithin(pastes *[]paste, node syntax.Node, text string) (within []paste) {
	*pastes = slices.DeleteFunc(*pastes, func(p paste) bool {
		inside := offset(node.Pos()) <= p.from && p.to <= offset(node.End())
		if inside && strings.Contains(text[p.from:p.to], ".") {
			within = append(within, p)
		}
		return inside
	})
	return within
}

// bare is the paste for a place where the shell expands it.
func (p paste) bare() string {
	var b strings.Builder
	for _, part := range p.value {
		b.WriteString(escape(part.literal, "\\\"$`") + part.expansion())
	}
	return b.String()
}

// unquoteHereDocument lets the shell expand the pastes of a <<'EOF' document, and nothing else in it.
func unquoteHereDocument(text string, document *syntax.Redirect, pastes []paste) []edit {
	if len(pastes) == 0 {
		return nil
	}
	const special = "\\$`"
	from, to := offset(document.Word.Pos()), offset(document.Word.End())
	edits := []edit{{from, to, strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(text[from:to])}}
	done, end := offset(document.Hdoc.Pos()), min(offset(document.Hdoc.End()), len(text))
	for _, p := range pastes {
		edits = append(edits, edit{done, p.to, escape(text[done:p.from], special) + p.bare()})
		done = p.to
	}
	return append(edits, edit{done, end, escape(text[done:end], special)})
}

// scriptText converts a program for an interpreter that is not a POSIX shell.
// The engine itself replaces ${NAME} in those that have no variables of that form.
func (w *workflow) scriptText(n *yaml.Node, interpreter []string) string {
	text := w.text(n)
	pastes, _ := w.findPastes(n, text)
	program := strings.ToLower(strings.Join(interpreter, " "))
	for _, p := range slices.Backward(pastes) {
		if !strings.Contains(text[p.from:p.to], ".") {
			continue
		}
		replacement := w.settle(p.value, n)
		switch {
		case strings.Contains(program, "pwsh"), strings.Contains(program, "powershell"):
			replacement = strings.ReplaceAll(replacement, "${", "${env:")
		case strings.Contains(program, "perl"), strings.Contains(program, "php"):
			w.gap(n, "%s cannot be pasted into this language (read the variable from the environment)", text[p.from:p.to])
		}
		text = text[:p.from] + replacement + text[p.to:]
	}
	return text
}
