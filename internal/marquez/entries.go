package marquez

import (
	"cmp"
	"strings"
	"time"

	"dag_engine/internal/db"
	"dag_engine/internal/lineage"
)

// entries serves one kind of them. The kind is also the wildcard in its paths.
type entries lineage.Kind

const (
	namespaces = entries(lineage.Namespaces)
	sources    = entries(lineage.Sources)
	tags       = entries(lineage.Tags)
)

// entryBody is that of a PUT.
type entryBody struct {
	Description string `json:"description"`
	Owner       string `json:"ownerName"`
	Type        string `json:"type"`
	URL         string `json:"connectionUrl"`
}

func (k entries) document(e lineage.Entry) object {
	doc := object{"name": e.Name, "description": lineage.Text(e.Description)}
	if k != tags {
		doc["createdAt"], doc["updatedAt"] = e.CreatedAt, e.UpdatedAt
	}
	if k == namespaces {
		doc["ownerName"], doc["isHidden"] = cmp.Or(e.Owner, "anonymous"), e.Hidden
	}
	if k == sources { // Marquez gives this type to every source that an event names.
		doc["type"], doc["connectionUrl"] = cmp.Or(e.Type, "POSTGRESQL"), lineage.Text(e.URL)
	}
	return doc
}

func (k entries) list(r *request, tx *db.Tx) (any, error) {
	page := r.page()
	if r.err != nil {
		return nil, r.err
	}
	all, err := lineage.Kind(k).List(tx, page)
	docs := make([]object, len(all))
	for i, e := range all {
		docs[i] = k.document(e)
	}
	return object{string(k) + "s": docs}, err
}

func (k entries) get(r *request, tx *db.Tx) (any, error) {
	e, err := lineage.Kind(k).Get(tx, r.name(string(k)))
	return k.document(e), err
}

func (k entries) put(r *request, tx *db.Tx, body entryBody) (any, error) {
	var missing string
	switch blank := func(text string) bool { return strings.TrimSpace(text) == "" }; {
	case k == namespaces && blank(body.Owner):
		missing = "ownerName"
	case k == sources && blank(body.Type):
		missing = "type"
	case k == sources && blank(body.URL):
		missing = "connectionUrl"
	}
	if missing != "" {
		return nil, &lineage.Invalid{Member: missing, Problem: "is required"}
	}
	e := lineage.Entry{Name: r.name(string(k)), Description: body.Description, Owner: body.Owner, Type: body.Type, URL: body.URL}
	e, err := lineage.Kind(k).Put(tx, e, time.Now())
	return k.document(e), err
}

func deleteNamespace(r *request, tx *db.Tx) (any, error) {
	doc, err := namespaces.get(r, tx)
	if err != nil {
		return nil, err
	}
	return doc, editor(tx).HideNamespace(r.name("namespace"))
}
