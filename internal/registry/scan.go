package registry

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"dag_engine/internal/dag"
)

// frontMatter is what a function's Markdown file says of it.
type frontMatter struct {
	Name          string   `yaml:"name"`
	Domain        string   `yaml:"domain"`
	Description   string   `yaml:"description"`
	Signature     string   `yaml:"signature"`
	Purity        string   `yaml:"purity"`
	UsesFunctions []string `yaml:"uses_functions"`
	UsesTypes     []string `yaml:"uses_types"`
}

// entry is a function found on disk. Its source is relative to the root, which can so be moved.
type entry struct {
	frontMatter
	id, lang, source string
}

// langOf is the word for a source file's language in an id, if it has one.
func langOf(source string) string {
	return map[string]string{".sh": "bash", ".py": "py", ".go": "go"}[path.Ext(source)]
}

// scan returns the functions under root, or all their faults.
func scan(root string) (entries []entry, err error) {
	var faults []error
	sources := map[string]string{}
	err = fs.WalkDir(os.DirFS(root), ".", func(source string, file fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("in %s: %w", root, err)
		case file.IsDir() && source != "." && strings.HasPrefix(file.Name(), "."):
			return fs.SkipDir
		case file.IsDir() || langOf(source) == "":
			return nil
		}
		stem := strings.TrimSuffix(source, path.Ext(source))
		page := filepath.Join(root, stem+".md")
		switch e, err := readEntry(page, source, path.Base(stem)); {
		case errors.Is(err, fs.ErrNotExist): // a source file with no page is not a function
		case err != nil:
			faults = append(faults, fmt.Errorf("%s: %w", page, err))
		case sources[e.id] != "":
			faults = append(faults, fmt.Errorf("%s: %s is also the id of %s (change a name or a domain)", page, e.id, sources[e.id]))
		default:
			entries, sources[e.id] = append(entries, e), source
		}
		return nil
	})
	return entries, errors.Join(append(faults, err)...)
}

func readEntry(page, source, stem string) (entry, error) {
	e := entry{lang: langOf(source), source: source}
	data, err := os.ReadFile(page)
	if err != nil {
		return e, err
	}
	// The opening line stays, so that YAML's errors count lines as the file does.
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	head, _, closed := strings.Cut(text+"\n", "\n---\n")
	if !strings.HasPrefix(text, "---\n") || !closed {
		return e, errors.New(`it must start with front matter between two lines of "---"`)
	}
	if err := yaml.Load([]byte(head), &e.frontMatter, yaml.WithKnownFields()); err != nil {
		return e, err
	}
	if e.Domain == "" || strings.Contains(e.Domain, "_") {
		return e, errors.New(`it needs a domain of lower-case letters, as in "domain: infra"`)
	}
	e.Name = cmp.Or(e.Name, stem)
	e.id = e.Name + "_" + e.lang + "_" + e.Domain
	err = dag.CheckFunctionID(e.id)
	for _, used := range e.UsesFunctions {
		err = cmp.Or(err, dag.CheckFunctionID(used))
	}
	return e, err
}
