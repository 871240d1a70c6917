package testbin

import (
	"os/exec"
	"testing"
)

func TestPathRuns(t *testing.T) {
	if out, err := exec.Command(Path(t), "version").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
