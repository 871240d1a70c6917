package executor

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheTimesOfAFreshFileVouchForNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large")
	if err := os.WriteFile(path, make([]byte, worthSkipping), 0o600); err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	for age, want := range map[int]bool{-1: false, 1: true} {
		found := &tree{settled: true}
		if err := found.add(t.Context(), path, nil, info.ModTime().AddDate(0, 0, age)); err != nil || found.settled != want {
			t.Fatalf("settled is %t, want %t: %v", found.settled, want, err)
		}
	}
}

func TestTreesWithOddEntries(t *testing.T) {
	dir := t.TempDir()
	var last []byte
	for name, target := range map[string]string{"circle": ".", "dangling": "nowhere"} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
		found, err := listTree(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		content, err := found.content(t.Context())
		if err != nil || bytes.Equal(content, last) {
			t.Fatalf("the link %s was not seen: %v", name, err)
		}
		last = content
	}
	if err := unix.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := listTree(t.Context(), dir); err == nil {
		t.Fatal("a pipe was taken for a file")
	}
}
