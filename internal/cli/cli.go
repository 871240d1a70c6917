// Package cli is the command line of dag_engine: flags, wiring and exit codes,
// with a file for each command.
package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"dag_engine/internal/cli/view"
	"dag_engine/internal/config"
)

const program = "dag_engine"

// Main runs the command that args name and returns the process's exit code.
func Main(args []string) int {
	a := &app{stdout: os.Stdout, stderr: os.Stderr}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	cmd, err := root.ExecuteContextC(context.Background())
	if err != nil && !a.understood {
		err = misuse(fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath()))
	}
	return a.exitCode(err)
}

// app is what the commands share.
type app struct {
	stdout, stderr *os.File

	flags  config.Flags
	config config.Config
	json   bool
	// serverFlag is the value of --server. server is set if the command acts on one.
	serverFlag string
	server     *remote
	// understood is set once the command line has been parsed and checked.
	understood bool
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   program,
		Short: "Run workflows, with every step on record",
		Example: `  dag_engine init         write a first workflow
  dag_engine run hello    run it
  dag_engine status       see how it went`,
		// With no template of its own, which would keep the linker from dropping unused methods.
		Version:           currentVersion(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}

	flags := root.PersistentFlags()
	flags.StringVar(&a.flags.DB, "db", "", "SQLite `file`, or a cluster's postgres:// URL (DAG_ENGINE_DB; default ./dag_engine.db)")
	flags.StringVar(&a.serverFlag, "server", "", "act on the server at this `URL` (DAG_ENGINE_URL; token in DAG_ENGINE_TOKEN)")
	flags.StringVar(&a.flags.DagsDir, "dags-dir", "", "`folder` of DAG files (DAG_ENGINE_DAGS_DIR; default dags)")
	flags.StringVar(&a.flags.Config, "config", "", "config `file` (DAG_ENGINE_CONFIG; default dag_engine/config.yaml in your config folder)")

	addGroup(root, "Workflows", a.runCommand(), a.validateCommand(), a.listCommand(), a.graphCommand(), a.initCommand(), a.importCommand())
	addGroup(root, "Runs", a.statusCommand(), a.showCommand(), a.logsCommand(), a.cancelCommand(), a.retryCommand(), a.approveCommand(), a.rejectCommand())
	addGroup(root, "Server", a.serverCommand(), a.tokenCommand(), a.workerCommand(), a.workersCommand())
	addGroup(root, "Schedules", a.nextCommand(), a.pauseCommand(), a.resumeCommand(), a.backfillCommand())
	addGroup(root, "Functions", a.fnCommand())
	addGroup(root, "Data", a.lineageCommand())
	addGroup(root, "Agent graphs", a.libraryCommand(), a.workflowCommand(), a.mcpCommand(), a.sdkRootCommand())
	addGroup(root, "Upkeep", a.serviceCommand(), a.pruneCommand(), a.backupCommand(), a.migrateCommand())
	root.AddCommand(a.schemaCommand(), a.completionCommand(), a.versionCommand(), a.runnerCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// action is the body of a command.
type action func(ctx context.Context, args []string) error

// standalone runs an action that needs no settings, and so works beside a broken config file.
func (a *app) standalone(do action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if a.understood = true; a.serverFlag != "" && a.server == nil {
			return misusef("%s cannot act on a server; run it without --server, on the server's machine if need be", cmd.CommandPath())
		}
		return do(cmd.Context(), args)
	}
}

// configured runs an action once the settings are loaded.
func (a *app) configured(do action) func(*cobra.Command, []string) error {
	return a.standalone(func(ctx context.Context, args []string) (err error) {
		if a.config, err = config.Load(a.flags); err != nil {
			return misuse(err)
		}
		return do(ctx, args)
	})
}

// anywhere is configured for an action that can also act on a server.
func (a *app) anywhere(do action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.understood = true
		if err := a.connect(); err != nil {
			return err
		}
		if a.server != nil && cmd.Flags().Changed("max-steps") {
			return misusef("--max-steps cannot be set on a server from here; it is a flag of '%s server'", program)
		}
		return a.configured(do)(cmd, args)
	}
}

// onDatabase is configured for an action that could be taken to act on a server, but cannot.
func (a *app) onDatabase(do action) func(*cobra.Command, []string) error {
	return a.configured(func(ctx context.Context, args []string) error {
		if a.serverAddress() != "" {
			return misusef("DAG_ENGINE_URL is set, but this command cannot act on a server; name a database with --db")
		}
		return do(ctx, args)
	})
}

// takes checks the number of arguments. Its error shows what they should be.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("missing argument: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

func (a *app) addJSONFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print only JSON on stdout")
}

// report prints the document if --json was given, and otherwise the text.
func (a *app) report(document any, text func(view.Style) string) error {
	if a.json {
		return a.printJSON(document)
	}
	return a.print(text(view.StyleFor(a.stdout)))
}

func (a *app) printJSON(document any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

func (a *app) print(text string) error {
	_, err := io.WriteString(a.stdout, text)
	return err
}

// tell writes to stderr, where a failure has nowhere to be reported.
func (a *app) tell(text string) { _, _ = io.WriteString(a.stderr, text) }

func (a *app) warn(text string) { a.tell(view.StyleFor(a.stderr).Warning(text)) }

// orEmpty makes JSON say [] and not null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
