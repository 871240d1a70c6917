package catalog

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dag_engine/internal/dag"
)

// Files returns the sorted paths of the .yaml and .yml files under dir. It
// follows symbolic links and skips hidden files and folders.
//
// A broken link and a subfolder that cannot be read are listed too, so that
// loading them says what is wrong and one of them cannot hide every other DAG.
func Files(dir string) ([]string, error) { return walk(dir, nil) }

// walk is Files. It tells the watches, if there are any, of each place before it looks there.
func walk(dir string, watches *watches) ([]string, error) {
	w := walker{seen: map[identity]bool{}, watches: watches}
	watches.addRoute(dir)
	if err := w.folder(dir); err != nil {
		return nil, fmt.Errorf("reading the DAG folder: %w", err)
	}
	// Links come last, so that what has a path of its own is listed under it.
	for i := 0; i < len(w.links); i++ {
		w.link(w.links[i])
	}
	slices.Sort(w.files)
	return w.files, nil
}

// An identity is the same for all the paths that lead to one folder, or to one
// file under one name.
type identity struct{ realPath, name string }

type walker struct {
	files []string
	links []string // met, and yet to be followed
	seen  map[identity]bool

	watches *watches
}

func (w *walker) firstVisit(id identity) bool {
	first := !w.seen[id]
	w.seen[id] = true
	return first
}

func (w *walker) folder(dir string) error {
	realDir := realPath(dir)
	w.watches.addFolder(realDir)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if !w.firstVisit(identity{realPath: realDir}) {
		return nil
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.Type()&fs.ModeSymlink != 0:
			w.links = append(w.links, path)
		default:
			w.add(path, filepath.Join(realDir, entry.Name()), entry.Type())
		}
	}
	return nil
}

func (w *walker) link(path string) {
	w.watches.addLink(path)
	var mode fs.FileMode // a broken link passes for a file
	if target, err := os.Stat(path); err == nil {
		mode = target.Mode()
	}
	w.add(path, realPath(path), mode)
}

// add passes over pipes and devices, where reading could block for ever.
func (w *walker) add(path, realPath string, mode fs.FileMode) {
	if mode.IsDir() {
		if err := w.folder(path); err != nil {
			w.files = append(w.files, path)
		}
	} else if name, isYAML := dag.NameOf(path); isYAML && mode.IsRegular() && w.firstVisit(identity{realPath, name}) {
		w.files = append(w.files, path)
	}
}

// realPath makes a path absolute and free of links, as far as that can be done.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return path
}
