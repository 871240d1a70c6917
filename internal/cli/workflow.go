package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"dag_engine/internal/client"
	"dag_engine/internal/engine"
	"dag_engine/internal/library"
	"dag_engine/internal/run"
	"dag_engine/internal/store"
)

func (a *app) workflowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "workflow",
		Short: "Carry out one JSON request on an agent graph, for programs",
		Long: `Read one JSON request from stdin, and print its answer. A refusal exits with 2.

The actions are start, load, snapshot, attach, wait, cancel, retry, amend and send.
A run that is started or reopened carries on in a process of its own.`,
		Example: `  echo '{"action": "start", "name": "release-notes"}' | dag_engine workflow`,
		Args:    takes(0, 0),
		RunE: a.anywhere(func(ctx context.Context, _ []string) error {
			return a.printAnswer(library.OrRefusal(a.workflowFromStdin(ctx)))
		}),
	}
	cmd.AddCommand(a.ownerCommand())
	return cmd
}

func (a *app) workflowFromStdin(ctx context.Context) (*client.WorkflowAnswer, error) {
	request, err := library.ReadRequest(os.Stdin)
	if err != nil {
		return nil, err
	}
	return a.workflow(ctx, request)
}

// workflow carries out a request. A refusal may come as the error or in the answer.
func (a *app) workflow(ctx context.Context, request client.WorkflowRequest) (*client.WorkflowAnswer, error) {
	if a.server != nil {
		return a.server.Workflow(ctx, request)
	} else if library.NeedsOwner(request) {
		return a.detach(errand{Workflow: &request})
	}
	h := &host{app: a}
	defer h.close()
	w, err := h.workflow()
	if err != nil {
		return nil, err
	}
	return w.Do(ctx, request)
}

func (a *app) printAnswer(answer *client.WorkflowAnswer, err error) error {
	if err != nil {
		return err
	}
	if err := a.printJSON(answer); err != nil || answer.Error == nil {
		return err
	}
	return exitMisuse
}

// host gives the workflow actions this process's database, and makes it the owner of their run.
type host struct {
	*app
	store  *store.Store
	engine *engine.Engine
	// taken is the run that the engine has, if any.
	taken *engine.Ticket
}

func (h *host) workflow() (library.Workflow, error) {
	here, err := library.Here()
	return library.Workflow{Library: here, Host: h, Config: h.config, Trigger: run.Manual}, err
}

// Desk implements library.Host.
func (h *host) Desk(ctx context.Context, create bool) (_ *engine.Desk, err error) {
	if h.store, err = h.open(ctx, h.config.Database(), create); err != nil {
		return nil, err
	}
	return h.desk(h.store), nil
}

// Owner implements library.Host.
func (h *host) Owner() (_ library.Owner, err error) {
	if h.engine == nil {
		h.engine, err = engine.New(h.desk(h.store), engine.Options{})
	}
	return h, err
}

// Start implements library.Owner.
func (h *host) Start(ctx context.Context, request engine.Request) (*engine.Ticket, error) {
	return h.keep(h.engine.Start(ctx, request))
}

// Retry implements library.Owner.
func (h *host) Retry(ctx context.Context, id string, options engine.RetryOptions) (*engine.Ticket, error) {
	return h.keep(h.engine.Retry(ctx, id, options))
}

func (h *host) keep(ticket *engine.Ticket, err error) (*engine.Ticket, error) {
	if err == nil && !ticket.Reused {
		h.taken = ticket
	}
	return ticket, err
}

// close has nothing to lose: whatever was done has been committed.
func (h *host) close() {
	if h.engine != nil {
		_ = h.engine.Close()
	}
	if h.store != nil {
		_ = h.store.Close()
	}
}
