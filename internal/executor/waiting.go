package executor

import (
	"context"
	"fmt"

	"dag_engine/internal/client"
	"dag_engine/internal/run"
)

// ask leaves an approval waiting, with its question as the message.
func (a *attempt) ask(result *run.Result) error {
	question, err := a.place.variables.expand(a.spec.Approval)
	if err != nil {
		return fmt.Errorf("approval: %w", err)
	}
	result.Outcome = run.Outcome{Status: run.Waiting, Message: question}
	return nil
}

// call leaves a step waiting for its child run.
func (a *attempt) call(ctx context.Context, result *run.Result) (err error) {
	params := make(map[string]string, len(a.spec.Params))
	for _, param := range a.spec.Params {
		text, err := a.place.variables.expand(param.Value)
		if err != nil {
			return fmt.Errorf("params %s: %w", param.Name, err)
		} else if a.secrets().mask(text) != text {
			return fmt.Errorf("params %s holds a secret, and params are stored; declare the secret in %s instead", param.Name, a.spec.Call)
		}
		params[param.Name] = text
	}
	if result.Child, err = a.scope.StartChild(ctx, a.launch.Step, params, a.place.dir); err != nil {
		return fmt.Errorf("call %s: %w", a.spec.Call, err)
	}
	result.Outcome = run.Outcome{Status: run.Waiting, Message: "waiting for run " + client.ShortID(result.Child) + " of " + a.spec.Call}
	return nil
}
