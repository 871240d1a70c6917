package marquez

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"strings"

	"dag_engine/internal/lineage"
)

func zipped(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func withFacet(facet string) string {
	return `"outputs":[{"namespace":"ns","name":"fine"},{"namespace":"ns","name":"t","facets":{` + facet + `}}]`
}

func testBadEvents(c client) {
	with := func(members string) string { return event("START", "1", 1, members) }
	for _, bad := range []struct {
		body   string
		status int
		starts string
	}{
		{"", 400, "the body is not JSON"},
		{with("") + "x", 400, "the body is not JSON"},
		{"[]", 400, "the body must be an object"},
		{"null", 422, "eventTime is required"},
		{strings.Repeat("[", 100_000), 400, "the body is not JSON"},
		{zipped(with(""))[:30], 400, "the body cannot be read"},
		{zipped(strings.Repeat(" ", lineage.MaxEventBytes) + with("")), 413, "the body is larger than 32 MiB"},
		{with(`"producer":""`), 422, "producer is required"},
		{with(`"eventType":"DONE"`), 422, "eventType must be START"},
		{with(`"eventTime":"2026-01-01"`), 422, "eventTime is wrong"},
		{with(`"eventTime":1e300`), 422, "eventTime is wrong"},
		{with(`"eventTime":"0001-01-01T00:00:00Z"`), 422, "eventTime must be in the years"},
		{with(`"eventTime":"9999-12-31T23:59:59-12:00"`), 422, "eventTime must be in the years"},
		{with(`"run":null`), 422, "run.runId is required"},
		{with(`"run":{"runId":7}`), 422, "run.runId must be a string"},
		{with(`"run":{"runId":"1","facets":{"parent":{"run":{"runId":"p"}}}}`), 422, "run.facets.parent.job.namespace is required"},
		{with(`"job":{"name":" "}`), 422, "job.name is required"},
		{with(`"job":{"name":"a\u0000b"}`), 422, "job.name must be UTF-8 without NUL"},
		{with(`"job":{"name":"` + strings.Repeat("n", 2000) + `"}`), 422, "job.name is longer than"},
		{with(`"inputs":{}`), 422, "inputs must be an array"},
		{with(`"inputs":[null]`), 422, "inputs[0].namespace is required"},
		{with("\"inputs\":[{},{\"name\":\"\xff\"}]"), 422, "inputs[1].name is not valid UTF-8"},
		{with(side("inputs", strings.Fields(strings.Repeat("t ", 10_001))...)), 422, "inputs[10000] takes the event past"},
		{with(`"inputs":[` + strings.Repeat("{},", 1_000_000) + "{}]"), 422, "inputs[1000000] is past"},
		{with(withFacet(`"x":1`)), 422, "outputs[1].facets.x must be an object"},
		{with(withFacet(`"x":{"y":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}")), 422, "outputs[1].facets.x.y[0][0][0] is nested"},
		{with(withFacet(`"schema":{"fields":[{"type":"int"}]}`)), 422, "outputs[1].facets.schema.fields[0].name is required"},
		{with(withFacet(`"symlinks":{"identifiers":[{"namespace":"\u0000","name":"n"}]}`)), 422, "outputs[1].facets.symlinks.identifiers[0].namespace"},
		{with(withFacet(`"dataSource":{"name":"\u0000"}`)), 422, "outputs[1].facets.dataSource.name"},
		{with(withFacet(`"columnLineage":{"fields":{"a":{"inputFields":[{"namespace":"n","name":"n"}]}}}`)), 422, "outputs[1].facets.columnLineage.fields.a.inputFields[0].field"},
		{with(`"schemaURL":"x/DatasetEvent"`), 422, "dataset is required"},
	} {
		if message := c.call("POST /lineage", bad.body, bad.status).at("message"); !strings.HasPrefix(message, bad.starts) {
			c.Errorf("%.200q is refused with %q, want %q", bad.body, message, bad.starts)
		}
	}
	c.get("/events/lineage").has("totalCount", "0")
	c.get("/namespaces").has("namespaces.*.name", "default")
}

func testBadRequests(c client) {
	for _, path := range []string{
		"/lineage", "/lineage?nodeId=job:a:b&depth=x", "/lineage?nodeId=job:a:b&direction=up", "/lineage?nodeId=job:a:%00", "/lineage?nodeId=100%",
		"/jobs?limit=-1", "/jobs?limit=10001", "/jobs?offset=99999999999", "/jobs?lastRunStates=x", "/namespaces/%ff", "/namespaces/%00/jobs",
		"/search?q=+", "/search?q=a&after=yesterday", "/events/lineage?before=0000-01-01", "/jobs/runs/1/facets",
	} {
		c.call("GET "+path, "", 400).has("code", "400")
	}
	for _, path := range []string{
		"/lineage?nodeId=dataset:default:x", "/lineage?nodeId=job", "/lineage?nodeId=run:1", "/column-lineage?nodeId=datasetField:default:a:b",
		"/jobs/runs/1", "/runlineage/upstream?runId=1", "/namespaces/default/jobs/x/runs", "/sources/x",
	} {
		c.call("GET "+path, "", 404).has("code", "404")
	}
}

// testOddEvents sends what is allowed but awkward to store, and reads it all back.
func testOddEvents(c client) {
	long := func(size int) (text string) {
		for len(text) < size {
			text += rand.Text() // PostgreSQL would compress a pattern
		}
		return text[:size]
	}
	c.call("POST /lineage", zipped(event("START", "1", 1, `"eventTime":"2026-01-01T00:00:01.123456789"`)), 201)
	c.send("COMPLETE", "1", 2, `"eventTime":1767225602,"inputs":null,`+withFacet(fmt.Sprintf(`"a\u0000\t\n/":{"b":"\u0000\ud800"},"none":null,
		"documentation":{"description":7},"dataSource":{"name":"s","uri":"\u0000"},"schema":{"fields":[{"name":"\u0000"}]},
		"symlinks":{"identifiers":[{"namespace":%q,"name":%q}]},
		"columnLineage":{"fields":{%q:{"transformationType":"\u0000","inputFields":[{"namespace":"n","name":"n","field":%q}]}}}`,
		long(1024), long(1536), long(1024), long(1024))))
	c.send("OTHER", "1", 3, `"run":{"runId":"1","facets":{"nominalTime":{"nominalStartTime":"0000-01-01T00:00:00+12:00"}}}`)
	c.get("/jobs/runs/1").has("startedAt", "2026-01-01T00:00:01.123456Z", "durationMs", "876", "nominalStartTime", "<nil>")
	c.get("/namespaces/ns/datasets/t").has("description", "<nil>", "facets.a\x00\t\n/.b", "\x00\uFFFD")
	for _, path := range []string{"/events/lineage", "/namespaces", "/sources", "/jobs", "/lineage?nodeId=job:ns:job", "/column-lineage?nodeId=job:ns:job"} {
		c.get(path)
	}
}

func testPasswords(c client) {
	c.send("COMPLETE", "1", 1, `"inputs":[{"namespace":"mysql://me:hunter2@h","name":"postgres:\/\/me:hunter2\u0040h/db"}],`+
		withFacet(`"dataSource":{"name":"s","uri":"jdbc:postgresql://h/db?user=me&password=hunter2"},"error":{"message":"a://me:hunter2@h,b://me:hunter2@h is down"}`))
	c.call("PUT /sources/a:%2F%2Fme:hunter2@h", `{"type":"T","connectionUrl":"a://me:hunter2@h"}`, 200)
	for path, list := range map[string]string{"/events/lineage": "events", "/namespaces": "namespaces", "/sources": "sources", "/jobs": "jobs"} {
		if text := c.get(path).at(list); strings.Contains(text, "hunter2") || !strings.Contains(text, "me@h") {
			c.Errorf("%s is %s", path, text)
		}
	}
	c.graph("dataset:mysql://me@h:postgres://me:hunter2@h/db", "&direction=upstream").has("graph.*.data.name", "postgres://me@h/db")
}

func testBatch(c client) {
	c.call("POST /lineage/batch", zipped("["+event("START", "1", 1, "")+","+event("COMPLETE", "1", 2, "")+"]"), 204)
	c.call("POST /lineage/batch", "[{},"+event("START", "2", 3, "")+"]", 200).
		has("status", "partial_success", "summary.successful", "1", "failed_events.*.index", "0", "failed_events.*.reason", "eventTime is required")
	c.call("POST /lineage/batch", event("START", "3", 1, ""), 400)
	c.call("POST /lineage/batch", "["+strings.Repeat("1,", maxBatch)+"1]", 413)
	c.get("/namespaces/ns/jobs/job/runs").has("runs.*.state", "RUNNING COMPLETED")
}
