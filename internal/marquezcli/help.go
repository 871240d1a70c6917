package marquezcli

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"strings"

	"dag_engine/internal/openlineage"
)

// version is set for a release, with -ldflags "-X dag_engine/internal/marquezcli.version=v1.2.3".
var version string

func (a *app) printVersion() error {
	_, err := fmt.Fprintln(a.stdout, program, cmp.Or(version, "(devel)"), runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH)
	return err
}

func printHelp(w io.Writer) error {
	var list strings.Builder
	for _, c := range commands() {
		fmt.Fprintf(&list, "  %-18s%s\n", c.name, c.summary)
	}
	_, err := fmt.Fprintf(w, `marquez-cli records and reads lineage on a dag_engine server or a Marquez.

Usage: marquez-cli COMMAND [flags]

%s  version           Print the version
  help [COMMAND]    Print this, or a command's flags

Environment:
  MARQUEZ_URL        The server, or -url (default %s)
  MARQUEZ_NAMESPACE  The namespace, or -namespace (default %s)
  MARQUEZ_API_KEY    A key, if the server needs one

Examples:
  marquez-cli exec -job export -inputs postgres://db:5432/shop/public/orders -outputs orders.csv -- ./export.sh
  marquez-cli lineage -name orders.csv
`, &list, defaultURL, openlineage.DefaultNamespace)
	return err
}
