package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"dag_engine/internal/cli/view"
	"dag_engine/internal/client"
	"dag_engine/internal/config"
	"dag_engine/internal/library"
)

func (a *app) libraryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "library",
		Short: "Keep graphs of agent prompts, and run them again",
		Long: `Keep graphs of agent prompts, and run them again.

A graph is NAME.json in a folder of OMO_DAG_LIBRARY, in ./.omo/dags or in ~/.omo/dags.
The first that is found wins.`,
		Args: takes(0, 0),
		RunE: showHelp,
	}
	list := &cobra.Command{Use: "list", Short: "List the stored graphs", Args: takes(0, 0), RunE: a.anywhere(a.libraryList)}
	show := &cobra.Command{
		Use: "show NAME", Short: "Print a stored graph",
		Args: takes(1, 1), ValidArgsFunction: byPosition(completeGraphs), RunE: a.anywhere(a.libraryShow),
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

// shelf is where graphs are stored: on a server, or in reach of this directory.
type shelf interface {
	Library(ctx context.Context) (client.StoredGraphList, error)
	StoredGraph(ctx context.Context, name string) (client.StoredGraph, error)
}

type localShelf struct {
	here     library.Library
	settings config.Config
}

func (s localShelf) Library(context.Context) (client.StoredGraphList, error) {
	return s.here.List(s.settings)
}

func (s localShelf) StoredGraph(_ context.Context, name string) (client.StoredGraph, error) {
	return s.here.Describe(name, s.settings)
}

func (a *app) shelf() (shelf, error) {
	if a.server != nil {
		return a.server, nil
	}
	here, err := library.Here()
	return localShelf{here, a.config}, err
}

func (a *app) libraryList(ctx context.Context, _ []string) error {
	graphs, err := a.shelf()
	if err != nil {
		return err
	}
	list, err := graphs.Library(ctx)
	if err != nil {
		return err
	}
	return a.report(list, func(st view.Style) string { return st.Library(list) })
}

func (a *app) libraryShow(ctx context.Context, args []string) error {
	graphs, err := a.shelf()
	if err != nil {
		return err
	}
	graph, err := graphs.StoredGraph(ctx, args[0])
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
