//go:build linux

package e2e

import (
	"flag"
	"os/exec"
	"testing"
	"time"

	"dag_engine/internal/testbin"
)

// patience bounds every wait. It is there to end a hang, not to measure speed.
const patience = 60 * time.Second

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them fit than there are cores.
	_ = flag.Set("test.parallel", "8")
	testbin.PassOnHangUps()
	m.Run()
}

// eventually asks check until it has no complaint, and otherwise returns the last.
func eventually(check func() error) error {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

func needSQLite(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("sqlite3"); err != nil {
		t.Skip("sqlite3 is not installed")
	}
}
