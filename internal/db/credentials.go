package db

import (
	"net/url"
	"slices"
	"strings"
)

// WithoutCredentials returns an environment less the variables that let the
// engine into its own PostgreSQL database. Those that it does not use are for steps.
func WithoutCredentials(location string, environ []string) []string {
	if !IsURL(location) {
		return environ
	}
	own := passwordIn(location)
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		switch name, value, _ := strings.Cut(entry, "="); name {
		case "PGPASSWORD":
			return own == "" || value == own
		case "PGPASSFILE", "PGSERVICEFILE", "PGSSLPASSWORD":
			return own == ""
		default:
			return own != "" && value == location // as after --db "$DATABASE_URL"
		}
	})
}

func passwordIn(location string) string {
	parsed, err := url.Parse(location)
	if err != nil {
		return ""
	}
	if password := parsed.Query().Get("password"); password != "" {
		return password
	}
	password, _ := parsed.User.Password()
	return password
}
