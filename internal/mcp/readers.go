package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	defaultLines = 200
	// maxLog is how many bytes of a log a model is given.
	maxLog = 64 << 10
)

type (
	noArguments       struct{}
	validateArguments struct {
		DAG string `json:"dag" jsonschema:"a DAG's name, or the path of a YAML file or a folder"`
	}
	runsArguments struct {
		DAG    string `json:"dag,omitempty" jsonschema:"only the runs of this DAG or graph"`
		Status string `json:"status,omitempty" jsonschema:"queued, running, waiting, success, failed, cancelled or skipped"`
		Limit  int    `json:"limit,omitempty" jsonschema:"the most runs to list"`
	}
	showArguments struct {
		RunID string `json:"run_id"`
	}
	lineageArguments struct {
		Dataset    string `json:"dataset" jsonschema:"a dataset's name or URI"`
		Upstream   bool   `json:"upstream,omitempty" jsonschema:"only what it is made from"`
		Downstream bool   `json:"downstream,omitempty" jsonschema:"only what is made from it"`
		Depth      int    `json:"depth,omitempty" jsonschema:"go at most this many jobs away"`
	}
	logsArguments struct {
		RunID string `json:"run_id"`
		Step  string `json:"step,omitempty" jsonschema:"a step's name or a node's id; the default is all"`
		Lines int    `json:"lines,omitempty" jsonschema:"how many of the last lines of each log; the default is 200"`
	}
)

func addReaders(server *mcp.Server, b Backend) {
	addReport(server, b, "list_graphs", "List the stored agent graphs, which the workflow tool starts by name.",
		func(noArguments) []string { return []string{"library", "list", "--json"} })
	addReport(server, b, "list_dags", "List the YAML DAGs, with their schedules and latest runs.",
		func(noArguments) []string { return []string{"list", "--json"} })
	addReport(server, b, "validate_dag", "Check YAML DAG files without running them.",
		func(in validateArguments) []string { return line([]string{"validate", "--json"}, in.DAG) })
	addReport(server, b, "list_runs", "List runs, newest first.", func(in runsArguments) []string {
		return line(slices.Concat([]string{"status", "--json"}, flag("status", in.Status), flag("limit", in.Limit)), in.DAG)
	})
	addReport(server, b, "get_run", "Read a run, with each step's status and the end of its output.",
		func(in showArguments) []string { return line([]string{"show", "--json"}, in.RunID) })
	addReport(server, b, "get_lineage", "Show which jobs made a dataset, and what depends on it.", func(in lineageArguments) []string {
		flags := slices.Concat(flag("upstream", in.Upstream), flag("downstream", in.Downstream), flag("depth", in.Depth))
		return line(append([]string{"lineage", "--json"}, flags...), in.Dataset)
	})
	mcp.AddTool(server, reader("get_logs", "Read the end of what a run's steps printed, on stdout and stderr."), b.logs)
}

func reader(name, description string) *mcp.Tool {
	return &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
}

// flag is nothing for a value that was left out.
func flag[T comparable](name string, value T) []string {
	if value == *new(T) {
		return nil
	}
	return []string{fmt.Sprintf("--%s=%v", name, value)}
}

// line adds the operands that were given, so that none can be taken for a flag.
func line(command []string, operands ...string) []string {
	return slices.Concat(command, []string{"--"}, slices.DeleteFunc(operands, func(operand string) bool { return operand == "" }))
}

// addReport adds a tool that gives the JSON document of a command.
func addReport[In any](server *mcp.Server, b Backend, name, description string, args func(In) []string) {
	mcp.AddTool(server, reader(name, description), func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		cmd, err := b.Command(ctx, args(in)...)
		if err != nil {
			return nil, nil, err
		}
		var said strings.Builder
		cmd.Stderr = &said
		printed, err := cmd.Output()
		// A document is an answer whatever the exit code, as when it says that a file is invalid.
		if document := new(bytes.Buffer); json.Compact(document, printed) == nil {
			return documentResult(document.Bytes(), false), nil, nil
		}
		return textResult(cmp.Or(said.String(), fmt.Sprint(err)), true), nil, nil
	})
}

func (b Backend) logs(ctx context.Context, _ *mcp.CallToolRequest, in logsArguments) (*mcp.CallToolResult, any, error) {
	cmd, err := b.Command(ctx, line([]string{"logs", "--tail=" + strconv.Itoa(cmp.Or(in.Lines, defaultLines))}, in.RunID, in.Step)...)
	if err != nil {
		return nil, nil, err
	}
	var log tail
	cmd.Stdout, cmd.Stderr = &log, &log
	if err = cmd.Run(); err != nil && len(log.kept) == 0 {
		return nil, nil, err
	}
	return textResult(log.String(), err != nil), nil, nil
}

// tail keeps the end of what is written to it, since a few lines may be gigabytes.
type tail struct {
	kept    []byte
	omitted int
}

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	over := max(len(t.kept)-maxLog, 0)
	t.kept, t.omitted = t.kept[over:], t.omitted+over
	return len(p), nil
}

func (t *tail) String() string {
	if t.omitted == 0 {
		return string(t.kept)
	}
	return fmt.Sprintf("[%d earlier bytes are left out]\n%s", t.omitted, t.kept)
}
