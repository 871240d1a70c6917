package db_test

import (
	"strings"
	"testing"

	"dag_engine/internal/db"
)

func TestOnlyTheEnginesOwnCredentialsAreWithheld(t *testing.T) {
	const environ = "PGPASSWORD=one PGPASSFILE=file URL=postgres://u:two@h/d"
	for location, want := range map[string]string{
		"local.db":                      environ,
		"postgres://u@h/d":              "URL=postgres://u:two@h/d",
		"postgres://u:one@h/d":          "PGPASSFILE=file URL=postgres://u:two@h/d",
		"postgres://u:two@h/d":          "PGPASSWORD=one PGPASSFILE=file",
		"postgres://h/d?password=three": environ,
	} {
		if got := strings.Join(db.WithoutCredentials(location, strings.Fields(environ)), " "); got != want {
			t.Errorf("with %s, steps get %q, want %q", location, got, want)
		}
	}
}
