package dag

import (
	"fmt"
	"slices"
	"strings"
)

// CheckFunctionID requires NAME_LANG_DOMAIN.
func CheckFunctionID(id string) error {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	only := func(text, allowed string) bool { return text != "" && strings.Trim(text, allowed) == "" }
	words := strings.Split(id, "_")
	if n := len(words) - 2; n < 1 || !only(strings.Join(words[:n], "_"), letters+"0123456789_") || !only(words[n], letters) || !only(words[n+1], letters) {
		return fmt.Errorf("invalid function id %s (write NAME_LANG_DOMAIN, as in count_lines_go_audit; it must match ^[a-z0-9_]+_[a-z]+_[a-z]+$)", quote(id))
	}
	return nil
}

// preferFunction returns the actions given, less those over which a function wins.
func (p *parser) preferFunction(step value, s *stepDraft, given []string) []string {
	if !slices.Contains(given, "function") {
		return given
	}
	for _, key := range []string{"command", "script", "dir", "working_dir"} {
		if at := child(step.Node, key); !isBlank(at) {
			p.warnf(at, "%s is ignored, because the step runs a function in its registry (remove it)", key)
		}
	}
	s.Command, s.Script, s.Dir = "", "", ""
	return slices.DeleteFunc(given, func(key string) bool { return key == "command" || key == "script" })
}
