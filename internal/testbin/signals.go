package testbin

import (
	"os"
	"os/signal"
	"syscall"
)

// PassOnHangUps lets the programs that a test starts hear SIGHUP, also when the tests run under nohup.
// A child inherits a signal that is ignored, but not one that is caught.
func PassOnHangUps() {
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
}
