// Command marquez-cli records and reads lineage on a dag_engine server or a Marquez.
package main

import (
	"os"

	"dag_engine/internal/marquezcli"
)

func main() {
	os.Exit(marquezcli.Main(os.Args[1:], os.Stdout, os.Stderr))
}
