package cli

import (
	"errors"
	"fmt"
	"net/http"
	"syscall"

	"dag_engine/internal/client"
	"dag_engine/internal/dag"
	"dag_engine/internal/engine"
	"dag_engine/internal/run"
)

// exitStatus is an error that has been told already, and only sets the exit code.
type exitStatus int

const (
	exitFailed exitStatus = 1
	exitMisuse exitStatus = 2
	// exitSignal plus the signal's number is the code after a signal, as in a shell.
	exitSignal exitStatus = 128
)

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// misuseError is an error that the user can mend by asking differently.
type misuseError struct{ error }

func (e misuseError) Unwrap() error { return e.error }

func misuse(err error) error {
	if err == nil {
		return nil
	}
	return misuseError{err}
}

func misusef(format string, args ...any) error { return misuse(fmt.Errorf(format, args...)) }

// exitFor is how a command ends that was to see a run through.
func exitFor(r *client.Run) error {
	if status := run.Status(r.Status); status == run.Success || status == run.Skipped {
		return nil
	}
	return exitFailed
}

// exitCode prints an error, if it has not been, and returns its code.
func (a *app) exitCode(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if problems, ok := errors.AsType[dag.Problems](err); ok {
		a.tellProblems(problems)
		return int(exitMisuse)
	}
	if errors.Is(err, syscall.EMFILE) {
		err = fmt.Errorf("%w; raise the limit with ulimit -n", err)
	}
	a.tell(program + ": " + err.Error() + "\n")
	_, misused := errors.AsType[misuseError](err)
	if failure, ok := errors.AsType[*client.Failure](err); ok {
		misused = failure.Status < http.StatusInternalServerError
	}
	if _, refused := errors.AsType[*engine.Refusal](err); misused || refused {
		return int(exitMisuse)
	}
	return int(exitFailed)
}
