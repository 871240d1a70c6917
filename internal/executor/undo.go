package executor

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	undoPrefix  = "undo-"
	undoTimeout = 30 * time.Second
)

// undo is a command that ends what a process started beyond the reach of
// signals: a container. It waits in a file, for the watcher to find if we die.
type undo struct{ Argv, Env []string }

func (u *undo) save(home string, serial uint64) (path string, err error) {
	data, err := json.Marshal(u)
	if err != nil {
		return "", err
	}
	path = filepath.Join(home, fmt.Sprint(undoPrefix, serial))
	return path, os.WriteFile(path, data, 0o600)
}

// run ignores failure, of which the usual cause is that there is nothing left to undo.
func (u *undo) run() {
	ctx, cancel := context.WithTimeout(context.Background(), undoTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, u.Argv[0], u.Argv[1:]...)
	cmd.Env = u.Env
	_ = cmd.Run()
}

func undoAll(home string) {
	var all sync.WaitGroup
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), undoPrefix) {
			continue
		}
		var u undo
		if data, err := os.ReadFile(filepath.Join(home, entry.Name())); err == nil && json.Unmarshal(data, &u) == nil && len(u.Argv) > 0 {
			all.Go(u.run)
		}
	}
	all.Wait()
}
