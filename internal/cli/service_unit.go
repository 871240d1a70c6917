package cli

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const unitName = "dag_engine.service"

// unit is a systemd user unit that runs a server.
type unit struct {
	program string
	args    []string
	dir     string
	// path is the PATH of the steps.
	path string
}

const unitFormat = `[Unit]
Description=dag_engine server
# Keep trying for as long as it takes, say, a disk to be mounted.
StartLimitIntervalSec=0

[Service]
ExecStart=%s
WorkingDirectory=%s
Environment=%s
Restart=always
RestartSec=2
# Stop only the server. Its runner sees running jobs through, and hands them to the next.
KillMode=process
# A step that runs out of memory fails alone.
OOMPolicy=continue

[Install]
WantedBy=default.target
`

// text follows systemd.syntax(7). Each of the three settings has rules of its own.
func (u unit) text() (string, error) {
	for _, value := range slices.Concat([]string{u.program, u.dir, u.path}, u.args) {
		if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
			return "", fmt.Errorf("a systemd unit cannot hold %q; rename it", value)
		}
	}
	if strings.ContainsAny(u.program, `"'\`) {
		return "", fmt.Errorf("systemd starts no program whose path has a quote or a backslash; move %s", u.program)
	}
	words := []string{unitWord(u.program)}
	for _, arg := range u.args {
		words = append(words, unitWord(strings.ReplaceAll(arg, "$", "$$")))
	}
	dir := strings.ReplaceAll(u.dir, "%", "%%") // It takes no quotes.
	if strings.HasSuffix(dir, " ") || strings.HasSuffix(dir, `\`) {
		dir += "/"
	}
	return fmt.Sprintf(unitFormat, strings.Join(words, " "), dir, unitWord("PATH="+u.path)), nil
}

func unitWord(word string) string {
	word = strings.ReplaceAll(word, "%", "%%")
	if word != "" && !strings.ContainsAny(word, ` "'\;`) {
		return word
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `"`
}
