// Package sdk holds the JavaScript and Python callers of the workflow actions.
package sdk

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

//go:embed *.js *.d.ts *.py package.json
var files embed.FS

// Install brings the callers of a program up to date, in a folder of theirs
// under parent, and returns that folder. They may be in use meanwhile.
func Install(parent, program string) (root string, err error) {
	id := sha256.Sum256([]byte(program))
	root = filepath.Join(parent, fmt.Sprintf("sdk-%x", id[:4]))
	link := filepath.Join(root, "bin", "dag_engine")
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return "", err
	}
	if err := os.Symlink(program, link); err != nil && !os.IsExist(err) {
		return "", err
	}
	entries, err := files.ReadDir(".")
	for _, entry := range entries {
		err = errors.Join(err, install(entry.Name(), root))
	}
	return root, err
}

func install(name, root string) error {
	path := filepath.Join(root, name)
	content, err := files.ReadFile(name)
	if installed, _ := os.ReadFile(path); err != nil || bytes.Equal(installed, content) {
		return err
	}
	draft := path + "." + rand.Text()
	if err := os.WriteFile(draft, content, 0o644); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
