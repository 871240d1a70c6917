package cli

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// interrupts is the user's growing wish to stop. Each channel is closed once.
type interrupts struct {
	// stop comes with the first INT, TERM or HUP, which status then stands for.
	stop   <-chan struct{}
	status exitStatus
	// kill comes with another Ctrl-C. Other signals often arrive in pairs by accident.
	kill chan struct{}
}

// outliveStdout keeps a closed stdout from killing us. Steps would inherit an ignored SIGPIPE.
var outliveStdout = sync.OnceFunc(func() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) })

// catchInterrupts takes over the signals for the rest of the process's life.
// The context is cancelled along with stop.
func catchInterrupts(ctx context.Context) (context.Context, *interrupts) {
	outliveStdout()
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, stop := context.WithCancel(ctx)
	in := &interrupts{stop: ctx.Done(), kill: make(chan struct{})}
	go func() {
		number, _ := (<-signals).(syscall.Signal)
		in.status = exitSignal + exitStatus(number)
		stop()
		awaitCtrlC(signals)
		close(in.kill)
		awaitCtrlC(signals) // Not even a kill can be recorded, it seems.
		in.leave()
	}()
	return ctx, in
}

func awaitCtrlC(signals <-chan os.Signal) {
	for received := range signals {
		if received == os.Interrupt {
			return
		}
	}
}

// leave exits from under goroutines that are stuck, and that may still be using
// the database. It is as safe as a crash.
func (in *interrupts) leave() { os.Exit(int(in.status)) }

// lingerLimit is how long an interrupted command waits for a reader of its output.
const lingerLimit = 2 * time.Second

// await returns the result of the display, which waits for its reader however
// slow that is. After a signal the wait is short, and the signal is the result.
func (in *interrupts) await(shown <-chan error) error {
	select {
	case err := <-shown:
		return in.unless(err)
	case <-in.stop:
	}
	select {
	case <-shown:
	case <-time.After(lingerLimit):
		in.leave()
	}
	return in.status
}

// unless returns err unless a signal has come, and then its exit status.
func (in *interrupts) unless(err error) error {
	select {
	case <-in.stop:
		return in.status
	default:
		return err
	}
}

// cause names the signal that came.
func (in *interrupts) cause() string {
	switch syscall.Signal(in.status - exitSignal) {
	case syscall.SIGTERM:
		return "SIGTERM"
	case syscall.SIGHUP:
		return "SIGHUP"
	default:
		return "Ctrl-C"
	}
}

// catchSuspends hands each Ctrl-Z to choose, which calls suspend at a safe moment.
// That call returns when the process is continued.
func catchSuspends(choose func(suspend func())) {
	requests := make(chan os.Signal, 1)
	signal.Notify(requests, syscall.SIGTSTP)
	go func() {
		for range requests {
			choose(suspend)
		}
	}()
}

func suspend() {
	// Another thread may take the signal, so kill can return before we have stopped.
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	if syscall.Kill(os.Getpid(), syscall.SIGSTOP) == nil {
		<-continued
	}
}
