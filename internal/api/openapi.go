package api

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"dag_engine/internal/auth"
	"dag_engine/internal/client"
	"dag_engine/internal/lineage"
)

type object = map[string]any

// describe makes the OpenAPI document from the routes and their Go types.
func (a *API) describe() object {
	types, paths := schemas{}, map[string]object{}
	for _, r := range a.routes {
		if paths[r.path] == nil {
			paths[r.path] = object{}
		}
		paths[r.path][strings.ToLower(r.method)] = types.operation(r)
	}
	for _, document := range []any{lineage.Dataset{}, lineage.DatasetVersion{}, lineage.Job{}, lineage.FieldSummary{}, lineage.Node{}, lineage.Match{}} {
		types.of(reflect.TypeOf(document))
	}
	return object{
		"openapi": "3.1.0",
		"info": object{
			"title": "dag_engine", "version": "1",
			"description": "Marquez's API, under /api/v1, has its own description. The schemas named Lineage are its main documents, as they are served here.",
		},
		"paths":      paths,
		"security":   []object{{"token": []string{}}, {}},
		"components": object{"schemas": types, "securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}},
	}
}

// schemas holds the schema of each named struct that has been met.
type schemas map[string]object

func (s schemas) operation(r route) object {
	parameters := []object{}
	for segment := range strings.SplitSeq(r.path, "/") {
		if name, ok := strings.CutPrefix(segment, "{"); ok {
			parameters = append(parameters, object{"in": "path", "name": strings.TrimSuffix(name, "}"), "required": true, "schema": object{"type": "string"}})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.query)) {
		parameters = append(parameters, object{"in": "query", "name": name, "description": r.query[name], "schema": object{"type": "string"}})
	}
	content := func(mediaType string, t reflect.Type) object {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		} else if t.Kind() == reflect.String {
			mediaType = "text/plain"
		}
		return object{mediaType: object{"schema": s.of(t)}}
	}
	operation := object{
		"summary": r.summary, "parameters": parameters, "description": "Roles: " + strings.Join(r.needs.Holders(), ", ") + ".",
		"responses": object{
			strconv.Itoa(r.status): object{"description": "Done.", "content": content("application/json", r.answer)},
			"default":              object{"description": "Refused or failed.", "content": content("application/problem+json", reflect.TypeFor[client.Failure]())},
		},
	}
	if r.needs == auth.Public {
		operation["description"] = "Open to anyone."
	}
	if r.body != reflect.TypeFor[none]() {
		operation["requestBody"] = object{"content": content("application/json", r.body)}
	}
	return operation
}

func (s schemas) of(t reflect.Type) object {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[json.RawMessage](), kind == reflect.Interface:
		return object{}
	case t == reflect.TypeFor[none]():
		return object{"type": "object"}
	case kind == reflect.Pointer:
		return object{"anyOf": []object{s.of(t.Elem()), {"type": "null"}}}
	case kind == reflect.Slice:
		return object{"type": "array", "items": s.of(t.Elem())}
	case kind == reflect.Map:
		return object{"type": "object", "additionalProperties": s.of(t.Elem())}
	case kind == reflect.Struct:
		name := t.Name()
		if strings.HasSuffix(t.PkgPath(), "lineage") {
			name = "Lineage" + name
		}
		if s[name] == nil {
			s[name] = object{} // in case it contains itself
			s[name] = s.ofStruct(t)
		}
		return object{"$ref": "#/components/schemas/" + name}
	case t == reflect.TypeFor[lineage.Text]():
		return s.of(reflect.TypeFor[*string]())
	case kind == reflect.String:
		return object{"type": "string"}
	case kind == reflect.Bool:
		return object{"type": "boolean"}
	case kind == reflect.Float64:
		return object{"type": "number"}
	default:
		return object{"type": "integer"}
	}
}

func (s schemas) ofStruct(t reflect.Type) object {
	properties, required := object{}, []string{}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		if !strings.Contains(options, "omit") {
			required = append(required, name)
		} else if field.Type.Kind() == reflect.Pointer {
			field.Type = field.Type.Elem() // left out, and so never null
		}
		properties[name] = s.of(field.Type)
	}
	return object{"type": "object", "properties": properties, "required": required}
}
