package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"dag_engine/internal/cli/view"
	"dag_engine/internal/client"
	"dag_engine/internal/engine"
	"dag_engine/internal/library"
)

func (a *app) libraryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "library",
		Short: "Keep graphs of agent prompts, and run them again",
		Long: `Keep graphs of agent prompts, and run them again.

A graph is NAME.json in a folder of OMO_DAG_LIBRARY, in ./.omo/dags or in ~/.omo/dags.
The first that is found wins.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	list := &cobra.Command{Use: "list", Short: "List the stored graphs", Args: takes(0, 0), RunE: a.configured(a.libraryList)}
	show := &cobra.Command{
		Use: "show NAME", Short: "Print a stored graph",
		Args: takes(1, 1), ValidArgsFunction: byPosition(completeGraphs), RunE: a.configured(a.libraryShow),
	}
	a.addJSONFlag(list)
	a.addJSONFlag(show)
	cmd.AddCommand(list, show, a.librarySaveCommand(), a.libraryStartCommand())
	return cmd
}

func completeGraphs(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	here, _ := library.Here() // A completion has nowhere to report.
	names, _ := here.Names()
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) libraryList(_ context.Context, _ []string) error {
	here, err := library.Here()
	if err != nil {
		return err
	}
	list, err := here.List(a.config)
	if err != nil {
		return err
	}
	return a.report(list, func(st view.Style) string { return st.Library(list) })
}

func (a *app) libraryShow(_ context.Context, args []string) error {
	here, err := library.Here()
	if err != nil {
		return err
	}
	graph, err := here.Describe(args[0], a.config)
	if err != nil {
		return err
	}
	if !graph.Validation.Valid && !a.json {
		defer a.tell(view.GraphErrors(graph))
	}
	return a.report(graph, func(st view.Style) string { return st.GraphSource(graph, view.IsTerminal(a.stdout)) })
}

func (a *app) librarySaveCommand() *cobra.Command {
	var project, force bool
	cmd := &cobra.Command{
		Use:               "save NAME [FILE]",
		Short:             "Check a graph, from a file or stdin, and store it",
		Args:              takes(1, 2),
		ValidArgsFunction: byPosition(completeGraphs, cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveFilterFileExt)),
		RunE: a.standalone(func(_ context.Context, args []string) error {
			return a.librarySave(args[0], append(args, "/dev/stdin")[1], project, force)
		}),
	}
	cmd.Flags().BoolVar(&project, "project", false, "store it in the repository's .omo/dags, and not in your home's")
	cmd.Flags().BoolVar(&force, "force", false, "replace a graph of the same name")
	return cmd
}

func (a *app) librarySave(name, file string, project, force bool) error {
	here, err := library.Here()
	folder := here.ProjectFolder()
	if err == nil && !project {
		folder, err = library.UserFolder()
	}
	if err != nil {
		return err
	}
	path, err := library.Save(folder, name, file, force)
	if err != nil {
		return err
	}
	if found, err := here.Find(name); err != nil {
		a.warn("its folder is not searched from here: start it in the repository's root")
	} else if !isSameFile(found, path) {
		a.warn(found + " comes first from here")
	}
	return a.print(fmt.Sprintf("Saved %s. Run it with '%s library start %s'.\n", path, program, name))
}

func isSameFile(one, other string) bool {
	a, _ := os.Stat(one) // SameFile is false for nil.
	b, _ := os.Stat(other)
	return os.SameFile(a, b)
}

func (a *app) libraryStartCommand() *cobra.Command {
	var o foregroundOptions
	var suffix string
	cmd := &cobra.Command{
		Use:   "start NAME",
		Short: "Run a stored graph and watch it",
		Long: `Run a stored graph and watch it.

Each start is a new run, unless --suffix gives a key that already has one.`,
		Example: `  dag_engine library start nightly-audit
  dag_engine library start nightly-audit --suffix 20260818 --json`,
		Args:              takes(1, 1),
		ValidArgsFunction: byPosition(completeGraphs),
	}
	cmd.RunE = a.configured(func(ctx context.Context, args []string) error {
		request := client.WorkflowRequest{Action: "start", Name: args[0]}
		if cmd.Flags().Changed("suffix") {
			request.Suffix = &suffix
		}
		err := a.libraryStart(ctx, request, o)
		if refusal, _ := library.OrRefusal(nil, err); refusal != nil && a.json {
			return a.printAnswer(refusal)
		}
		return err
	})
	cmd.Flags().StringVar(&suffix, "suffix", "", "end the key in this `text`, not in the time; if empty, use the stored key")
	a.addForegroundFlags(cmd, &o)
	return cmd
}

func (a *app) libraryStart(ctx context.Context, request client.WorkflowRequest, o foregroundOptions) error {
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
	answer, err := library.Started(ctx, h.store, ticket)
	if err == nil {
		err = a.printJSON(answer)
	}
	return cmp.Or(err, outcome)
}

// keepingStdoutForJSON is the app for a display whose command prints a document of its own.
func (a *app) keepingStdoutForJSON() *app {
	shown := *a
	if a.json {
		shown.json, shown.stdout = false, a.stderr
	}
	return &shown
}
