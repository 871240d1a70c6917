package openlineage

import (
	"fmt"
	"path"
	"strings"
)

// DatasetURI returns the name under which a dataset is recorded: its URI
// without passwords. A bare path means a file, and a relative one is taken from dir.
func DatasetURI(name, dir string) string {
	switch {
	case hasScheme(name):
		return WithoutPasswords(name)
	case path.IsAbs(name):
		return "file://" + path.Clean(name)
	}
	return "file://" + path.Join(dir, name)
}

// hasScheme reports whether name starts as "postgres:" or "jdbc:" do.
func hasScheme(name string) bool {
	scheme, _, found := strings.Cut(name, ":")
	return found && scheme != "" && isLetter(rune(scheme[0])) && onlyWordsAnd("+-.", scheme)
}

// NewDataset returns the dataset that a result of DatasetURI names. A symlink
// to its standard name makes it the same node that other producers report.
func NewDataset(namespace, uri string) Dataset {
	dataset := Dataset{Namespace: namespace, Name: uri, Facets: Facets{"dataSource": dataSourceFacet(source(uri))}}
	if id, ok := StandardName(uri); ok {
		kind := "TABLE"
		if id.Namespace == "file" || strings.Contains(id.Name, "/") {
			kind = "LOCATION"
		}
		dataset.Facets["symlinks"] = symlinksFacet(id, kind)
	}
	return dataset
}

// NewDatasets is NewDataset for each of uris.
func NewDatasets(namespace string, uris []string) []Dataset {
	datasets := make([]Dataset, len(uris))
	for i, uri := range uris {
		datasets[i] = NewDataset(namespace, uri)
	}
	return datasets
}

// source is the store that holds a dataset. Marquez cannot list its sources
// once it has a dataset without one, and needs each to be a URI.
func source(uri string) string {
	scheme, host, _ := split(uri)
	if host == "" || !onlyWordsAnd("-._:", host) || strings.Count(host, ":") > 1 || !validPort(host) {
		return scheme + ":///"
	}
	return scheme + "://" + host
}

// split cuts a URI into its scheme in lower case, its host with the port, and
// its path without the leading slash. A URI without "//" has only a scheme.
func split(uri string) (scheme, host, location string) {
	scheme, rest, _ := strings.Cut(uri, ":")
	if rest, ok := strings.CutPrefix(rest, "//"); ok {
		host, location, _ = strings.Cut(rest, "/")
		host = host[strings.LastIndex(host, "@")+1:]
	}
	return strings.ToLower(scheme), host, location
}

// StandardName returns the name that OpenLineage's conventions give the
// dataset at uri. It reports false when there is none, or the URI says too little.
func StandardName(uri string) (ID, bool) {
	var id ID
	switch scheme, host, location := split(uri); scheme {
	case "file":
		if location != "" && (host == "" || host == "localhost") {
			id = ID{"file", path.Clean("/" + location)}
		}
	case "s3", "s3a", "s3n":
		id = object("s3", host, location)
	case "gs":
		id = object("gs", host, location)
	case "hdfs":
		id = object("hdfs", host, "/"+location)
	case "postgres", "postgresql":
		id = table("postgres", host, "5432", location, 3)
	case "mysql":
		id = table("mysql", host, "3306", location, 2)
	case "clickhouse":
		id = table("clickhouse", host, "8123", location, 2)
	case "kafka":
		id = object("kafka", withPort(host, "9092"), withoutQuery(location))
	case "bigquery":
		id = ID{"bigquery", dotted(host+"/"+location, 3)}
	}
	// One namespace outside its rule breaks a Marquez for all its users.
	return id, id.Name != "" && CheckNamespace(id.Namespace) == nil
}

func object(scheme, host, key string) ID {
	if host == "" {
		return ID{}
	}
	return ID{scheme + "://" + host, strings.TrimSuffix(key, "/")}
}

func table(scheme, host, port, location string, parts int) ID {
	return object(scheme, withPort(strings.ToLower(host), port), dotted(location, parts))
}

// dotted turns db/schema/table into db.schema.table, or "" unless it has that many parts.
func dotted(location string, parts int) string {
	names := strings.FieldsFunc(withoutQuery(location), func(r rune) bool { return r == '/' || r == '.' })
	if len(names) != parts {
		return ""
	}
	return strings.Join(names, ".")
}

func withoutQuery(location string) string {
	location, _, _ = strings.Cut(location, "?")
	return location
}

func withPort(host, port string) string {
	if host == "" || strings.Contains(host, ":") {
		return host
	}
	return host + ":" + port
}

// validPort reports whether all that follows the last colon of host, if any, is digits.
func validPort(host string) bool {
	colon := strings.LastIndex(host, ":")
	return colon < 0 || strings.Trim(host[colon+1:], "0123456789") == ""
}

// CheckNamespace says why a real Marquez could not take a namespace.
func CheckNamespace(namespace string) error {
	if namespace == "" || len(namespace) > 1024 || !onlyWordsAnd("_-.:/@+;=", namespace) {
		return fmt.Errorf("namespace %q must be 1 to 1024 ASCII letters, digits or _ - . : / @ + ; =", namespace)
	}
	return nil
}

// onlyWordsAnd reports whether text holds only ASCII letters, digits and marks.
func onlyWordsAnd(marks, text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return !isLetter(r) && (r < '0' || r > '9') && !strings.ContainsRune(marks, r)
	})
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
