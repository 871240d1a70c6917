package client

// Failure is the answer to a request that failed: a problem document of RFC 9457.
type Failure struct {
	// Title is the name of the HTTP status.
	Title  string `json:"title"`
	Status int    `json:"status"`
	// Code is a stable word for programs, and Detail the cause for people.
	Code   string `json:"code"`
	Detail string `json:"detail"`
	// Errors holds the faults of an invalid definition.
	Errors []Problem `json:"errors,omitempty"`
	// Refusal repeats Code and Detail, for the callers of a workflow action.
	Refusal *WorkflowError `json:"error,omitempty"`
}

func (f *Failure) Error() string { return f.Code + ": " + f.Detail }
