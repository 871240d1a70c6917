package runner

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// BeInit is all that a server does as process 1, as in a container. It runs this
// program again as its child, reaps the orphans that steps leave, and returns the
// child's exit code. No process outlives process 1, so the child gets TERM as INT, which drains it.
func BeInit() (int, error) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	program, err := os.Executable()
	if err != nil {
		return 0, err
	}
	child, err := os.StartProcess(program, os.Args, &os.ProcAttr{
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys:   &syscall.SysProcAttr{Setsid: true}, // or it would get a terminal's Ctrl-C twice
	})
	if err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			if received != syscall.SIGQUIT {
				received = syscall.SIGINT
			}
			_ = child.Signal(received)
		}
	}()
	return reapUntil(child.Pid)
}

func reapUntil(child int) (int, error) {
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return 0, err
		case pid == child && status.Signaled():
			return 128 + int(status.Signal()), nil
		case pid == child:
			return status.ExitStatus(), nil
		}
	}
}
