// Package e2e tests the dag_engine binary from outside, as its users meet it.
// The tests need Linux, whose /proc shows what a run has left behind.
package e2e
