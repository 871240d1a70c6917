package catalog

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"dag_engine/internal/dag"
)

// Save replaces a DAG's file, or the file that it links to, all at once and durably.
func Save(path string, source []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".saving-") // hidden, and so not a DAG
	if err != nil {
		return err
	}
	_, err = draft.Write(source)
	if err = cmp.Or(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// HasChanged reports whether a run's file is there and means something else than the run's own definition.
func HasChanged(file string, own *dag.DAG) bool {
	_, isYAML := dag.NameOf(file)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || !isYAML {
		return false
	}
	current, _ := dag.Load(file)
	if current == nil {
		return true
	}
	was, errWas := own.Encode()
	is, errIs := current.Encode()
	return errWas != nil || errIs != nil || !bytes.Equal(was, is)
}
