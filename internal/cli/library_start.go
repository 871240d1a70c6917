package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"dag_engine/internal/client"
	"dag_engine/internal/engine"
	"dag_engine/internal/library"
)

func (a *app) libraryStartCommand() *cobra.Command {
	var o foregroundOptions
	var suffix string
	cmd := &cobra.Command{
		Use:   "start NAME",
		Short: "Run a stored graph and watch it",
		Long: `Run a stored graph and watch it.

Each start is a new run, unless --suffix gives a key that already has one.`,
		Example: `  dag_engine library start release-notes
  dag_engine library start release-notes --suffix v2 --json`,
		Args:              takes(1, 1),
		ValidArgsFunction: byPosition(completeGraphs),
	}
	cmd.RunE = a.anywhere(func(ctx context.Context, args []string) error {
		request := client.WorkflowRequest{Action: "start", Name: args[0]}
		if cmd.Flags().Changed("suffix") {
			request.Suffix = &suffix
		}
		err := a.libraryStart(ctx, request, o)
		if refusal, _ := library.OrRefusal(nil, err); refusal != nil && a.json {
			return a.printAnswer(refusal, nil)
		}
		return err
	})
	cmd.Flags().StringVar(&suffix, "suffix", "", "end the key in this `text`, not in the time; if empty, use the stored key")
	a.addForegroundFlags(cmd, &o)
	return cmd
}

func (a *app) libraryStart(ctx context.Context, request client.WorkflowRequest, o foregroundOptions) error {
	if a.server != nil {
		return a.libraryStartOnServer(ctx, request, o)
	}
	h := &host{app: a}
	defer h.close()
	w, err := h.workflow()
	if err != nil {
		return err
	}
	plan, err := w.Plan(request, time.Now())
	if err != nil {
		return err
	}
	if _, err := w.Open(ctx, plan); err != nil {
		return err
	}
	var ticket *engine.Ticket
	outcome := a.keepingStdoutForJSON().newForeground(h.store, o).see(ctx, func(ctx context.Context, eng *engine.Engine) (_ *engine.Ticket, err error) {
		ticket, err = w.Start(ctx, h.store, plan, func() (library.Owner, error) { return eng, nil })
		return ticket, err
	})
	if ticket == nil || !a.json {
		return outcome
	}
	return cmp.Or(a.printAnswer(library.Started(ctx, h.store, ticket)), outcome)
}

// keepingStdoutForJSON is the app for a display whose command prints a document of its own.
func (a *app) keepingStdoutForJSON() *app {
	shown := *a
	if a.json {
		shown.json, shown.stdout = false, a.stderr
	}
	return &shown
}

func (a *app) libraryStartOnServer(ctx context.Context, request client.WorkflowRequest, o foregroundOptions) error {
	var started client.Accepted
	outcome := a.keepingStdoutForJSON().foregroundAt(a.server, o).seeOnServer(ctx, func(ctx context.Context) (client.Accepted, error) {
		answer, err := a.server.Workflow(ctx, request)
		if err == nil {
			started = client.Accepted{RunID: answer.RunID, Reused: answer.Reused != nil && *answer.Reused}
		}
		return started, err
	})
	if started.RunID == "" || !a.json {
		return outcome
	}
	return cmp.Or(a.printAnswer(a.startedOnServer(ctx, started.RunID, started.Reused)), outcome)
}

// startedOnServer is library.Started for a run that a server has.
func (a *app) startedOnServer(ctx context.Context, id string, reused bool) (*client.WorkflowAnswer, error) {
	answer, err := a.server.Workflow(ctx, client.WorkflowRequest{Action: "snapshot", RunID: id})
	if err == nil {
		answer.Reused = &reused
	}
	return answer, err
}
