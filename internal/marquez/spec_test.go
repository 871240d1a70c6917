package marquez

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

var wildcard = regexp.MustCompile(`\{\w+\}`)

// responseSchemas are those of status 200, by method and path. There are none without the shared data.
var responseSchemas = sync.OnceValues(func() (map[string]*jsonschema.Schema, error) {
	text, err := os.ReadFile(filepath.Join(sharedData, "marquez-spec/openapi.yml"))
	if err != nil {
		return nil, nil //nolint:nilerr // The tests of real events say that it is missing.
	}
	var spec map[string]any
	if err := yaml.Unmarshal(text, &spec); err != nil {
		return nil, err
	}
	schemas := within(spec, "components", "schemas")
	correct(schemas)
	within(spec, "paths", "/tags/{tag}", "put", "responses", "200", "content", "application/json", "schema")["$ref"] = "#/components/schemas/Tag"
	for _, schema := range schemas {
		tighten(schema)
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("spec.json", map[string]any{"components": map[string]any{"schemas": schemas}}); err != nil {
		return nil, err
	}
	compiled := map[string]*jsonschema.Schema{}
	for path := range within(spec, "paths") {
		for method := range within(spec, "paths", path) {
			ref, ok := within(spec, "paths", path, method, "responses", "200", "content", "application/json", "schema")["$ref"].(string)
			if !ok {
				continue
			}
			if compiled[strings.ToUpper(method)+" "+Prefix+wildcard.ReplaceAllString(path, "*")], err = compiler.Compile("spec.json" + ref); err != nil {
				return nil, err
			}
		}
	}
	return compiled, nil
})

func within(node map[string]any, keys ...string) map[string]any {
	for _, key := range keys {
		node, _ = node[key].(map[string]any)
	}
	return node
}

// correct mends the places in which the file contradicts Marquez's real answers, and mostly its own examples too.
func correct(schemas map[string]any) {
	for schema, members := range map[string][]string{
		"Job": {"context"}, "JobVersion": {"context", "facets"},
		"DatasetVersion": {"tags"}, "FacetsResult": {"facets"}, "SearchResult": {"name", "updatedAt"},
		"InputDatasetVersion": {"facets"}, "OutputDatasetVersion": {"facets"},
		"GraphNode": {"data"}, // a graph's jobs and datasets have fewer members than full ones
	} {
		for _, member := range members {
			delete(within(schemas, schema, "properties"), member)
		}
	}
	within(schemas, "NodeType")["enum"] = []any{"JOB", "DATASET", "DATASET_FIELD"}
	schemas["CustomFacet"] = map[string]any{"type": "object"} // facets come back as they were sent
	// As written, a run need fit only one of its two halves.
	run := within(schemas, "Run")
	run["allOf"] = run["anyOf"]
	delete(run, "anyOf")
	delete(within(run["allOf"].([]any)[1].(map[string]any), "properties"), "context")
}

// tighten asks for every member that the file lists, and lets it be null, as Marquez writes an absent one.
func tighten(node any) {
	schema, _ := node.(map[string]any)
	delete(schema, "example")
	delete(schema, "description")
	if kind, ok := schema["type"].(string); ok {
		schema["type"] = []any{kind, "null"}
	}
	if properties := within(schema, "properties"); properties != nil {
		required := []any{}
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			required = append(required, name)
			tighten(properties[name])
		}
		schema["required"] = required
	}
	halves, _ := schema["allOf"].([]any)
	for _, inner := range append(halves, schema["items"]) {
		if inner != nil {
			tighten(inner)
		}
	}
}

func checkAgainstSpec(t *testing.T, pattern string, answer any) {
	t.Helper()
	schemas, err := responseSchemas()
	if err != nil {
		t.Fatal(err)
	}
	if schema := schemas[wildcard.ReplaceAllString(pattern, "*")]; schema != nil {
		if err := schema.Validate(answer); err != nil {
			t.Errorf("%s: %.1000v", pattern, err)
		}
	}
}

func TestSpecIsInForce(t *testing.T) {
	schemas, err := responseSchemas()
	if err != nil {
		t.Fatal(err)
	} else if schemas == nil {
		t.Skip("Marquez's OpenAPI file is not under " + sharedData)
	}
	if len(schemas) < 25 || schemas["GET /api/v1/jobs/runs/*"].Validate(map[string]any{"state": "COMPLETED"}) == nil {
		t.Errorf("the file's %d schemas let a run without an id pass, or are too few", len(schemas))
	}
}
