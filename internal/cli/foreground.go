package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"dag_engine/internal/cli/follow"
	"dag_engine/internal/cli/view"
	"dag_engine/internal/client"
	"dag_engine/internal/engine"
	"dag_engine/internal/notify"
	"dag_engine/internal/store"
)

// foregroundOptions are the flags that run and retry share.
type foregroundOptions struct {
	quiet    bool
	maxSteps int
}

func (a *app) addForegroundFlags(cmd *cobra.Command, o *foregroundOptions) {
	o.maxSteps = engine.DefaultMaxSteps
	cmd.Flags().Var(numberFlag{&o.maxSteps, 1}, "max-steps", "run at most N steps at once")
	cmd.Flags().BoolVarP(&o.quiet, "quiet", "q", false, "print nothing but warnings and failures")
	a.addJSONFlag(cmd)
}

// display is a view that has something left to write at the end.
type display interface {
	follow.Display
	Close() error
}

// foreground sees one run through in this process. The engine runs it; a second
// goroutine shows it, and may block on its output without holding anything up.
type foreground struct {
	*app
	foregroundOptions
	site site
	// store is nil if the site is a server.
	store *store.Store

	// before is the run as it was ahead of a retry, whose old attempts are not shown again.
	before *client.Run
	// outdated is set if the run's file has changed and the changes are not in use.
	outdated bool

	interruptible context.Context
	interrupts    *interrupts

	since   time.Time
	notices chan string
	live    atomic.Pointer[view.Live]
}

func (a *app) newForeground(st *store.Store, o foregroundOptions) *foreground {
	return a.foregroundAt(a.local(st), o)
}

func (a *app) foregroundAt(at site, o foregroundOptions) *foreground {
	f := &foreground{app: a, foregroundOptions: o, site: at, since: time.Now(), notices: make(chan string, 16)}
	if here, ok := at.(*local); ok {
		f.store = here.Store
	}
	return f
}

// starter hands a run to the engine.
type starter func(context.Context, *engine.Engine) (*engine.Ticket, error)

// see starts the run, and returns when it has ended and been reported.
func (f *foreground) see(ctx context.Context, start starter) error {
	if f.interrupts == nil { // a backfill sees many runs through
		f.interruptible, f.interrupts = catchInterrupts(ctx)
		catchSuspends(f.suspendSafely)
	}
	interruptible, in := f.interruptible, f.interrupts

	var remarks []string // kept until the display has gone
	stopForwarding, err := f.forwardLineage(ctx, f.store, func(text string) { remarks = append(remarks, text) })
	if err != nil {
		return err
	}
	defer func() {
		stopForwarding()
		for _, remark := range remarks {
			f.warn(remark)
		}
	}()

	options := engine.Options{MaxSteps: f.maxSteps, Trouble: func(err error) { f.notice("warning: " + err.Error()) }}
	leave, err := f.joinCluster(ctx, f.store, &options, f.logger())
	if err != nil {
		return err
	}
	defer leave()
	eng, err := engine.New(f.desk(f.store), options)
	if err != nil {
		return err
	}
	ticket, err := start(interruptible, eng)
	if err != nil || ticket.Reused {
		if err := errors.Join(err, eng.Close()); err != nil {
			return in.unless(err)
		}
		return in.await(inBackground(func() error { return f.rejoin(interruptible, ticket.ID) }))
	}
	outcome, err := f.attend(ctx, eng, ticket, in)
	if undelivered := notify.DeliverFor(interruptible, f.store, f.config, ticket.ID); undelivered != nil && interruptible.Err() == nil {
		f.warn(undelivered.Error() + "; a server will try again")
	}
	return cmp.Or(err, in.unless(outcome))
}

// driver has a run in its care: our own engine, or a server.
type driver interface {
	Cancel(id, message string, force bool)
	Close() error
}

// attend shows a run that has started, until it has ended and been reported.
// The outcome is how it went, and err why the driver gave it up.
func (f *foreground) attend(ctx context.Context, eng driver, ticket *engine.Ticket, in *interrupts) (outcome, err error) {
	ended := make(chan struct{})
	shown := inBackground(func() error { return f.watch(ctx, ticket.ID, ended) })
	err = f.supervise(eng, ticket, in)
	close(ended)
	err = errors.Join(err, eng.Close())
	return in.await(shown), err
}

// supervise passes the user's interrupts to the engine until the run has ended.
func (f *foreground) supervise(eng driver, ticket *engine.Ticket, in *interrupts) error {
	stop, kill := in.stop, in.kill
	for {
		select {
		case err := <-ticket.Done:
			return err
		case <-stop:
			stop = nil
			f.notice("Cancelling. Press Ctrl-C again to kill the steps at once and skip the handlers.")
			eng.Cancel(ticket.ID, "stopped by "+in.cause(), false)
		case <-kill:
			kill = nil
			eng.Cancel(ticket.ID, "killed by Ctrl-C", true)
		}
	}
}

// watch follows our own run until ended is closed, and reports it.
func (f *foreground) watch(ctx context.Context, id string, ended <-chan struct{}) error {
	follower, display := f.newFollower(id)
	err := follower.Until(ctx, ended)
	_ = display.Close() // A reader that has left is no failure of the run.
	if err != nil {
		return err
	}
	return f.conclude(ctx, follower.Run())
}

// rejoin follows the earlier run that a key stands for. An interrupt leaves that run alone.
func (f *foreground) rejoin(ctx context.Context, id string) (err error) {
	if f.before, _, err = f.site.Changes(ctx, id, 0); err != nil {
		return err
	}
	if !f.quiet {
		f.tell("This key already started run " + client.ShortID(id) + ". Nothing new is started: this is the earlier run.\n")
	}
	f.since = time.Time{}
	follower, display := f.newFollower(id)
	err = untilEnd(ctx, follower, display.Notice)
	_ = display.Close() // A reader that has left is no failure of the run.
	if ctx.Err() != nil {
		f.tell("Stopped following. Run " + client.ShortID(id) + " carries on.\n")
	}
	if err != nil {
		return err
	}
	return f.conclude(ctx, follower.Run())
}

// untilEnd follows a run to its end, through any restart of its server.
func untilEnd(ctx context.Context, follower *follow.Follower, notice func(string)) error {
	away := func(err error) { notice(stillTrying(err)) }
	return client.Outlast(ctx, away, func() error { return follower.UntilEnd(ctx) })
}

func (f *foreground) newFollower(id string) (*follow.Follower, display) {
	follower := &follow.Follower{Source: f.site, RunID: id, Command: f.stepCommand(f.site, id), Notices: f.notices, Silent: f.quiet}
	if f.before != nil {
		follower.SkipEnded(f.before)
	}
	var d display
	if out := f.progressOutput(); !f.quiet && view.IsTerminal(out) && view.IsTerminal(f.stderr) {
		live := view.NewLive(out, f.since)
		f.live.Store(live)
		d, follower.Filter.Backlog = live, view.LiveBacklog
	} else {
		plain := view.NewPlain(out, f.stderr)
		d, plain.Events = plain, true
	}
	follower.Display = d
	return follower, d
}

// progressOutput is stdout, unless that is kept for JSON.
func (f *foreground) progressOutput() *os.File {
	if f.json {
		return f.stderr
	}
	return f.stdout
}

// notice never blocks: it is called by the engine.
func (f *foreground) notice(text string) {
	select {
	case f.notices <- text:
	default:
	}
}

// suspendSafely stops the process with the screen tidy, and with no transaction
// open that would keep other processes from the database.
func (f *foreground) suspendSafely(suspend func()) {
	if live := f.live.Load(); live != nil {
		live.Pause(func() { f.store.HoldWrites(suspend) })
	} else {
		f.store.HoldWrites(suspend)
	}
}

func inBackground(work func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- work() }()
	return result
}
