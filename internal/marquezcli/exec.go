package marquezcli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"dag_engine/internal/openlineage"
)

// The shell's exit codes.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128
)

// stopSignals ask a command to stop, so an ending by one is an ABORT and not a FAIL.
var stopSignals = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}

// ending is how a command came out.
type ending struct {
	kind   openlineage.EventType
	code   int
	reason string
}

// execCommand only warns when an event cannot be sent: an outage of lineage
// must neither stop the work nor change its exit code.
func execCommand(a *app, flags *flag.FlagSet) action {
	r := declareRun(flags)
	return func(ctx context.Context) error {
		if err := require("job", r.job); err != nil {
			return err
		}
		if flags.NArg() == 0 {
			return misusef("give the command to run after --")
		}
		r.id = cmp.Or(r.id, openlineage.NewRunID())

		signals := make(chan os.Signal, len(stopSignals))
		for _, sig := range append([]os.Signal{syscall.SIGUSR1, syscall.SIGUSR2}, stopSignals...) {
			if !signal.Ignored(sig) { // Under nohup the command must ignore it too.
				signal.Notify(signals, sig)
			}
		}
		defer signal.Stop(signals)

		if err := r.send(ctx, a, openlineage.Start, ""); err != nil {
			a.warn(err)
		}
		end := a.supervise(flags.Args(), signals)
		if err := r.send(ctx, a, end.kind, end.reason); err != nil {
			a.warn(err)
		}
		return &exitError{code: end.code}
	}
}

// supervise runs a command to its end, and passes signals on to it.
func (a *app) supervise(args []string, signals <-chan os.Signal) ending {
	if len(signals) > 0 {
		sig := (<-signals).(syscall.Signal)
		return ending{openlineage.Abort, exitSignalled + int(sig), "signal: " + sig.String()}
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, a.stdout, a.stderr
	if err := cmd.Start(); err != nil {
		a.warn(err)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return ending{openlineage.Fail, exitNotFound, err.Error()}
		}
		return ending{openlineage.Fail, exitCannotRun, err.Error()}
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for stopped := false; ; {
		select {
		case sig := <-signals:
			stopped = stopped || slices.Contains(stopSignals, sig)
			_ = cmd.Process.Signal(sig) // It may have just ended.
		case <-done:
			return endingOf(cmd.ProcessState, stopped || len(signals) > 0)
		}
	}
}

func endingOf(state *os.ProcessState, stopped bool) ending {
	if state.Success() {
		return ending{kind: openlineage.Complete}
	}
	end := ending{openlineage.Fail, state.ExitCode(), state.String()}
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		end.code = exitSignalled + int(status.Signal())
		stopped = stopped || slices.Contains(stopSignals, os.Signal(status.Signal()))
	}
	if stopped {
		end.kind = openlineage.Abort
	}
	return end
}
