package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Skills returns the SKILL.md of each name, from the first folder that has it, ready to go before a prompt.
func Skills(names, folders []string) (string, error) {
	var all strings.Builder
	for _, name := range names {
		text, err := readSkill(name, folders)
		if err != nil {
			return "", fmt.Errorf("skill %q: %w", name, err)
		}
		all.WriteString(strings.TrimRight(text, "\n") + "\n\n")
	}
	return all.String(), nil
}

func readSkill(name string, folders []string) (string, error) {
	if name == "" || name[0] == '.' || strings.ContainsAny(name, `/\`) {
		return "", errors.New("a skill is named by its folder, not by a path")
	}
	if len(folders) == 0 {
		return "", errors.New("there is no folder to look in (set skill_dirs in the config file)")
	}
	for _, folder := range folders {
		if text, err := os.ReadFile(filepath.Join(folder, name, "SKILL.md")); !errors.Is(err, fs.ErrNotExist) {
			return string(text), err
		}
	}
	return "", fmt.Errorf("%s/SKILL.md is in none of %s", name, strings.Join(folders, ", "))
}
