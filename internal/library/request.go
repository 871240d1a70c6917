package library

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"dag_engine/internal/client"
	"dag_engine/internal/dag"
	"dag_engine/internal/engine"
)

// The codes of a refusal.
const (
	InvalidArguments   = "invalid_arguments"
	InvalidDefinition  = "invalid_definition"
	InvalidAmendment   = "invalid_amendment"
	DefinitionConflict = "definition_conflict"
	RunNotFound        = "run_not_found"
	NodeNotFound       = "node_not_found"
	NodeNotRetryable   = "node_not_retryable"
	NodeNotContinuable = "node_not_continuable"
	AmendRunningNode   = "amend_running_node"
)

// MaxRequest is in bytes: the largest definition, and room for the rest.
const MaxRequest = dag.MaxFileSize + 1<<20

func refusef(code, format string, args ...any) error {
	return &engine.Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

func invalid(problems dag.Problems) error {
	if problems = problems.Errors(); problems == nil {
		return nil
	}
	return refusef(InvalidDefinition, "%v", problems)
}

// OrRefusal turns an error that is a refusal, ours or a server's, into the answer that says so.
func OrRefusal(answer *client.WorkflowAnswer, err error) (*client.WorkflowAnswer, error) {
	if refusal, ok := errors.AsType[*engine.Refusal](err); ok {
		return &client.WorkflowAnswer{Error: &client.WorkflowError{Code: refusal.Code, Message: refusal.Message}}, nil
	}
	if failure, ok := errors.AsType[*client.Failure](err); ok && failure.Status < http.StatusInternalServerError {
		return &client.WorkflowAnswer{Error: &client.WorkflowError{Code: failure.Code, Message: failure.Detail}}, nil
	}
	return answer, err
}

// Actions lists what a request can ask for.
func Actions() []string {
	return []string{"start", "load", "snapshot", "attach", "wait", "cancel", "retry", "amend", "send"}
}

func argumentsOf(action string) (required, optional []string) {
	switch action {
	case "start":
		return nil, []string{"definition", "name", "suffix"}
	case "load":
		return []string{"name"}, []string{"suffix"}
	case "wait":
		return []string{"run_id"}, []string{"detach"}
	case "cancel":
		return []string{"run_id"}, []string{"reason"}
	case "retry":
		return []string{"run_id"}, []string{"node_id", "node_ids", "prompt"}
	case "amend":
		return []string{"run_id", "definition"}, nil
	case "send":
		return []string{"run_id", "node_id", "message"}, nil
	default:
		return []string{"run_id"}, nil
	}
}

// ReadRequest reads one request. An argument that its action would ignore is refused.
func ReadRequest(from io.Reader) (request client.WorkflowRequest, err error) {
	data, err := io.ReadAll(io.LimitReader(from, MaxRequest+1))
	switch {
	case err != nil:
		return request, err
	case len(data) > MaxRequest:
		return request, refusef(InvalidArguments, "the request is over the limit of %d MiB", MaxRequest>>20)
	case !utf8.Valid(data):
		return request, refusef(InvalidArguments, "the request is not UTF-8")
	}
	var members map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(data, &members), json.Unmarshal(data, &request)); err != nil {
		return request, explain(err)
	}
	maps.DeleteFunc(members, func(name string, value json.RawMessage) bool { return name == "action" || string(value) == "null" })
	request.Definition = members["definition"]
	if strings.Contains(request.NodeID+request.Message+request.Reason, "\x00") || request.Prompt != nil && strings.Contains(*request.Prompt, "\x00") {
		return request, refusef(InvalidArguments, "the request holds a NUL character, which no process can be given")
	}
	return request, checkArguments(request.Action, members)
}

func explain(err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return refusef(InvalidArguments, "the request is not JSON: %v, at byte %d", syntax, syntax.Offset)
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok || mismatch.Field == "" {
		return refusef(InvalidArguments, `the request must be an object, such as {"action": "start", "name": "release-notes"}`)
	}
	wanted := map[reflect.Kind]string{reflect.String: "text", reflect.Bool: "true or false", reflect.Slice: "a list"}
	return refusef(InvalidArguments, "%s must be %s, not a JSON %s", mismatch.Field, wanted[mismatch.Type.Kind()], mismatch.Value)
}

func checkArguments(action string, members map[string]json.RawMessage) error {
	if !slices.Contains(Actions(), action) {
		return refusef(InvalidArguments, "unknown action %.80q%s", action, hint(action, Actions()))
	}
	required, optional := argumentsOf(action)
	known := slices.Concat(required, optional)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !slices.Contains(known, name) {
			return refusef(InvalidArguments, "%s takes no %.80q%s", action, name, hint(name, known))
		}
	}
	for _, name := range required {
		if value := string(members[name]); value == "" || value == `""` {
			return refusef(InvalidArguments, "%s needs %s", action, name)
		}
	}
	return nil
}

func hint(word string, choices []string) string {
	if closest := dag.Suggest(word, choices); closest != "" {
		return fmt.Sprintf(" (did you mean %q?)", closest)
	}
	return " (choose from " + strings.Join(choices, ", ") + ")"
}

// CarriesInstructions reports whether a request says what to run, and not only which stored graph or run.
func CarriesInstructions(request client.WorkflowRequest) bool {
	return request.Definition != nil || request.Prompt != nil || request.Message != ""
}

// NeedsOwner reports whether a request can leave a run that some process has to see through.
func NeedsOwner(request client.WorkflowRequest) bool {
	return slices.Contains([]string{"start", "retry", "amend", "send"}, request.Action)
}
