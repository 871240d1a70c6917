// Command dag_engine runs workflows and keeps their history.
package main

import (
	"os"

	"dag_engine/internal/cli"
	"dag_engine/internal/executor"
)

func main() {
	executor.RunIfWatcher()
	os.Exit(cli.Main(os.Args[1:]))
}
