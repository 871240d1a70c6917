//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// documented returns the shell block that follows a heading of the manual.
func documented(s *sandbox, heading string) string {
	page, err := os.ReadFile("../docs/operations.md")
	s.check(err)
	return string(regexp.MustCompile("(?s)## " + heading + "\n.*?```sh\n(.*?)```").FindSubmatch(page)[1])
}

func wantPrivate(s *sandbox, root string) {
	s.check(filepath.Walk(s.path(root), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			err = fmt.Errorf("%s has mode %s", path, info.Mode())
		}
		return err
	}))
}

func TestBackupAndRestoreAsDocumented(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.exits(2, "backup", "x.db").awaitOutput("there is no database")
	s.write("loud.yaml", loudDAG)
	s.exits(0, "run", "-q", "loud.yaml")
	loud := s.expect("run", "status=success")
	owner := startHeld(s)

	shell := func(heading string) *process {
		return s.launch(s.command("sh", "-ec", "umask 0\n"+documented(s, heading)))
	}
	shell("Back up").exits(0).awaitOutput("1 unfinished run closed as lost")
	wantPrivate(s, "backups")
	shell("Back up").exits(2).awaitOutput("never overwrites")
	s.exits(2, "backup", "backups").awaitOutput("not a file's name")
	s.exits(2, "backup", s.db)

	s.write("release", "")
	owner.exits(0)
	s.exits(0, "prune", "--older-than", "0s")
	s.check(os.Remove(s.path("next")))

	shell("Restore").exits(0)
	s.wantWholeLog(loud, "print")
	held := s.expect("run", "status=failed", "reason=lost", "message~when this backup was made")
	s.expect("hold", "status=failed", "attempts=1")
	if s.read("next") != "" {
		t.Error("the restored run went on by itself")
	}
	s.exits(0, "retry", held)
	s.expect("hold", "status=success", "attempts=2")
}
