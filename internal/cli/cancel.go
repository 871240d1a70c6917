package cli

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"dag_engine/internal/cli/follow"
	"dag_engine/internal/cli/view"
	"dag_engine/internal/client"
	"dag_engine/internal/run"
	"dag_engine/internal/store"
)

type cancelOptions struct {
	force bool
	wait  time.Duration
}

func (a *app) cancelCommand() *cobra.Command {
	var o cancelOptions
	cmd := &cobra.Command{
		Use:   "cancel RUN",
		Short: "Stop a run, whichever process owns it",
		Long: `Stop a run, whichever process owns it.

Its steps get TERM, and KILL five seconds later. Then its handlers run.`,
		Args:              takes(1, 1),
		ValidArgsFunction: byPosition(a.completeRuns),
		RunE: a.anywhere(a.withRun(func(ctx context.Context, at site, id string, _ []string) error {
			return a.cancel(ctx, at, id, o)
		})),
	}
	cmd.Flags().BoolVar(&o.force, "force", false, "kill the steps at once and skip the handlers")
	cmd.Flags().DurationVar(&o.wait, "wait", 15*time.Second, "how long to wait for the run to end")
	a.addJSONFlag(cmd)
	return cmd
}

func (a *app) cancel(ctx context.Context, at site, id string, o cancelOptions) error {
	err := at.Cancel(ctx, id, "stopped by the cancel command", o.force)
	tooLate := errors.Is(err, store.ErrEnded)
	if err != nil && !tooLate {
		return err
	}
	r, err := awaitEnd(ctx, at, id, o.wait)
	switch {
	case err != nil:
		return err
	case tooLate:
		return misusef("run %s has already ended: %s", client.ShortID(id), r.Status)
	case !run.Status(r.Status).Ended():
		a.warn("the run has not ended yet, but the request stands; --force kills its steps and skips its handlers")
	}
	if a.json {
		return a.printRunJSON(ctx, at, id)
	}
	return a.print(view.StyleFor(a.stdout).Outcome(r, time.Time{}))
}

// awaitEnd returns the run when it has ended, or as it is when the wait is over.
func awaitEnd(ctx context.Context, source follow.Source, id string, wait time.Duration) (*client.Run, error) {
	follower := follow.Follower{Source: source, RunID: id, Display: &view.Raw{Out: io.Discard, Err: io.Discard}, Silent: true}
	bounded, stop := context.WithTimeout(ctx, wait)
	defer stop()
	err := follower.UntilEnd(bounded)
	if bounded.Err() != nil {
		err = follower.Poll(ctx)
	}
	return follower.Run(), err
}
