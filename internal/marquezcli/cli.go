// Package marquezcli is the command line of marquez-cli. It uses the standard
// library alone, and suits both our server and a real Marquez.
package marquezcli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"dag_engine/internal/openlineage"
)

const (
	program    = "marquez-cli"
	defaultURL = "http://localhost:5000"

	exitFailure = 1
	exitMisuse  = 2
)

// app is one call of the program.
type app struct {
	stdout, stderr io.Writer
	url, namespace string
	client         *openlineage.Client
}

// A command declares its flags, and returns what to do once they are parsed.
type command struct {
	name, summary string
	declare       func(*app, *flag.FlagSet) action
}

type action func(context.Context) error

func commands() []command {
	return []command{
		{"run start", "Begin a run; without -run-id, make one and print it", sendRun(openlineage.Start)},
		{"run running", "Report a run's progress", sendRun(openlineage.Running)},
		{"run complete", "End a run as a success", sendRun(openlineage.Complete)},
		{"run fail", "End a run as a failure", sendRun(openlineage.Fail)},
		{"run abort", "End a run as cancelled", sendRun(openlineage.Abort)},
		{"exec", "Run the command after -- as a run, and keep its exit code", execCommand},
		{"dataset register", "Record a dataset", registerDataset},
		{"job register", "Record a job", registerJob},
		{"job runs", "List a job's runs", listRuns},
		{"list namespaces", "List the namespaces", listNamespaces},
		{"list jobs", "List the jobs of a namespace", listJobs},
		{"list datasets", "List the datasets of a namespace", listDatasets},
		{"lineage", "Show what a dataset or job comes from and feeds", showLineage},
	}
}

// exitError ends the program with a code of its own, after printing its cause if it has one.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string { return fmt.Sprint(e.cause) }

func misusef(format string, args ...any) error {
	return &exitError{exitMisuse, fmt.Errorf(format, args...)}
}

// Main runs the program and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	err, code := a.run(args), exitFailure
	if exit, ok := errors.AsType[*exitError](err); ok {
		err, code = exit.cause, exit.code
	} else if err == nil {
		return 0
	}
	if err != nil {
		a.warn(err)
	}
	return code
}

func (a *app) warn(err error) {
	advice := ""
	if status := openlineage.Status(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		advice = "; set MARQUEZ_API_KEY to a key that may do this"
	}
	fmt.Fprintf(a.stderr, "%s: %s%s\n", program, printable(err.Error()), advice)
}

func (a *app) run(args []string) error {
	flags := flag.NewFlagSet(program, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&a.url, "url", "", "the server's `address` (default MARQUEZ_URL, or "+defaultURL+")")
	flags.StringVar(&a.namespace, "namespace", "", "the `namespace` (default MARQUEZ_NAMESPACE, or "+openlineage.DefaultNamespace+")")
	if len(args) > 0 && slices.Contains([]string{"version", "-version", "--version"}, args[0]) {
		return a.printVersion()
	}
	// These two flags may also come before the command.
	err := flags.Parse(args)
	args = flags.Args()
	switch {
	case errors.Is(err, flag.ErrHelp) || slices.Equal(args, []string{"help"}):
		return printHelp(a.stdout)
	case err != nil:
		return misusef("%v; see %s help", err, program)
	case len(args) == 0:
		return &exitError{exitMisuse, printHelp(a.stderr)}
	case args[0] == "help":
		args = append(args[1:], "-help")
	}
	for _, c := range commands() {
		if words := strings.Fields(c.name); len(args) >= len(words) && slices.Equal(args[:len(words)], words) {
			return a.runCommand(c, flags, args[len(words):])
		}
	}
	return a.unknownCommand(args)
}

func (a *app) runCommand(c command, flags *flag.FlagSet, args []string) error {
	do := c.declare(a, flags)
	err := flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(a.stdout, "%s %s: %s.\n\n", program, c.name, c.summary)
		flags.SetOutput(a.stdout)
		flags.PrintDefaults()
		return nil
	case err != nil:
		return misusef("%v; see %s help %s", err, program, c.name)
	case flags.NArg() > 0 && c.name != "exec":
		return misusef("unexpected argument %q; is a flag's value empty, or a list split by a space?", openlineage.WithoutPasswords(flags.Arg(0)))
	}
	a.namespace = cmp.Or(a.namespace, os.Getenv("MARQUEZ_NAMESPACE"), openlineage.DefaultNamespace)
	if err := openlineage.CheckNamespace(a.namespace); err != nil {
		return misusef("%w", err)
	}
	a.client, err = openlineage.NewClient(cmp.Or(a.url, os.Getenv("MARQUEZ_URL"), defaultURL), os.Getenv("MARQUEZ_API_KEY"))
	if err != nil {
		return misusef("%w; check -url and MARQUEZ_URL", err)
	}
	return do(context.Background())
}

func (a *app) unknownCommand(args []string) error {
	var choices []string
	for _, c := range commands() {
		if choice, ok := strings.CutPrefix(c.name, args[0]+" "); ok {
			choices = append(choices, choice)
		}
	}
	switch {
	case len(choices) == 0:
		return misusef("unknown command %q; see %s help", args[0], program)
	case slices.Contains([]string{"-h", "-help", "--help"}, args[len(args)-1]):
		return printHelp(a.stdout)
	}
	return misusef("%q must be followed by one of: %s", args[0], strings.Join(choices, ", "))
}

func notFound(err error) bool { return openlineage.Status(err) == http.StatusNotFound }
