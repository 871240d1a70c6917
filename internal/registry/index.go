package registry

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// applicationID marks a registry.db as ours, at this offset of SQLite's header.
const (
	applicationID       = 0x44616746 // "DagF"
	applicationIDOffset = 68
)

const createTable = `CREATE TABLE functions (id TEXT PRIMARY KEY, name TEXT, description TEXT, signature TEXT, purity TEXT,
	domain TEXT, lang TEXT, uses_functions TEXT, uses_types TEXT, source TEXT)`

// checkOurs reads the header itself: even opening another tool's database can leave files beside it.
func checkOurs(file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	var id [4]byte
	if _, err := f.ReadAt(id[:], applicationIDOffset); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if binary.BigEndian.Uint32(id[:]) != applicationID {
		return fmt.Errorf(`%s was not made by "dag_engine fn index", so it is left to its own tool; set %s to that program, or %s to another folder`,
			file, ProgramVariable, RootVariable)
	}
	return nil
}

// Index makes the root's registry.db from the functions under it, and returns
// its path and their number. Readers see the old file or the new one, whole.
func Index(ctx context.Context, root string) (file string, count int, err error) {
	file = filepath.Join(root, databaseName)
	if err := checkOurs(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return file, 0, err
	}
	entries, err := scan(root)
	if err != nil {
		return file, 0, err
	}
	scratch, err := os.MkdirTemp(root, ".index-*")
	if err != nil {
		return file, 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	draft := filepath.Join(scratch, databaseName)
	if err := write(ctx, draft, entries); err != nil {
		return file, 0, fmt.Errorf("writing %s: %w", file, err)
	}
	return file, len(entries), os.Rename(draft, file)
}

func write(ctx context.Context, file string, entries []entry) error {
	db, err := connect(file, fmt.Sprintf("_pragma=application_id(%d)", applicationID))
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	_, err = tx.Exec(createTable)
	for i := 0; i < len(entries) && err == nil; i++ {
		e := &entries[i]
		_, err = tx.Exec("INSERT INTO functions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", e.id, e.Name, e.Description, e.Signature,
			e.Purity, e.Domain, e.lang, jsonList(e.UsesFunctions), jsonList(e.UsesTypes), e.source)
	}
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func jsonList(items []string) string {
	text, _ := json.Marshal(append([]string{}, items...)) // only text
	return string(text)
}
