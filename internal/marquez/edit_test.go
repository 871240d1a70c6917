package marquez

func testPuts(c client) {
	const (
		table = `{"type":"DB_TABLE","physicalName":"public.t","sourceName":"pg","description":"rows","tags":["gold"],"fields":[{"name":"id","type":"INT","tags":["PII"]}]}`
		etl   = `{"type":"SERVICE","inputs":[{"namespace":"ns","name":"t"}],"outputs":[],"location":"https://git/x","description":"loads"}`
	)
	c.call("PUT /namespaces/ns/datasets/t", table, 404).has("message", "Namespace 'ns' not found.")
	c.call("PUT /namespaces/ns", `{}`, 422).has("errors.0", "ownerName is required")
	c.call("PUT /namespaces/ns", `{"ownerName":"a","description":"ours"}`, 200)
	c.call("PUT /namespaces/ns", `{"ownerName":"b"}`, 200).has("ownerName", "b", "description", "ours")
	c.call("PUT /namespaces/ns/datasets/t", table, 404).has("message", "Source 'pg' not found.")
	c.call("PUT /sources/pg", `{"type":"MYSQL"}`, 422)
	c.call("PUT /sources/pg", `{"type":"MYSQL","connectionUrl":"jdbc:mysql://h/db"}`, 200)
	c.get("/sources/pg").has("type", "MYSQL")
	c.call("PUT /namespaces/ns/jobs/etl", etl, 404).has("message", "Dataset 't' not found.")

	first := c.call("PUT /namespaces/ns/datasets/t", table, 200).
		has("physicalName", "public.t", "sourceName", "pg", "tags.*", "gold", "fields.0.tags.*", "PII", "facets", "map[]").at("currentVersion")
	c.call("PUT /namespaces/ns/datasets/t", table, 200).has("currentVersion", first)
	c.send("START", "1", 1, "")
	c.call("PUT /namespaces/ns/datasets/t", `{"type":"DB_TABLE","physicalName":"t","sourceName":"pg","runId":"1"}`, 200).has("description", "rows", "fields", "[]")
	c.get("/namespaces/ns/datasets/t/versions").has("versions.*.fields.*.name", "id", "versions.0.createdByRun.state", "RUNNING", "versions.1.createdByRun", "<nil>")
	c.call("PUT /namespaces/ns/datasets/s", `{"type":"STREAM","physicalName":"s","sourceName":"pg"}`, 422)
	c.call("PUT /namespaces/ns/datasets/s", `{"type":7}`, 422).has("message", "type must be a string, not a JSON number")

	c.call("PUT /namespaces/ns/jobs/etl", `{"type":"BATCH"}`, 422)
	c.call("PUT /namespaces/ns/jobs/etl", `{"type":"BATCH","inputs":[],"outputs":[],"runId":"1"}`, 404)
	c.call("PUT /namespaces/ns/jobs/etl", etl, 200).has("type", "SERVICE", "inputs.*.name", "t", "location", "https://git/x", "description", "loads")
	c.call("PUT /tags/gold", `{"description":"checked"}`, 200)
	c.get("/tags").has("tags.*.name", "PII SENSITIVE gold", "tags.2.description", "checked")
}

func testTagsAndDeletes(c client) {
	const table, writer = "/namespaces/ns/datasets/t", "/namespaces/ns/jobs/job"
	c.send("COMPLETE", "1", 1, withSchema("t", "int"))
	c.send("COMPLETE", "2", 2, job("reader")+side("inputs", "t"))
	c.call("POST "+table+"/tags/gold", "", 200).has("tags.*", "gold")
	c.call("POST "+table+"/fields/id/tags/key", "", 200).has("fields.0.tags.*", "KEY")
	c.call("POST "+table+"/fields/other/tags/key", "", 404)
	c.call("DELETE "+table+"/tags/gold", "", 200).has("tags.*", "", "fields.0.tags.*", "KEY")
	c.call("POST "+writer+"/tags/nightly", "", 200).has("tags.*", "nightly")

	c.call("DELETE "+table, "", 200).has("name", "t")
	c.call("GET "+table, "", 404)
	c.graph("job:ns:job", "").has("graph.*.data.name", "job reader", "graph.*.outEdges.*", "")
	c.call("DELETE "+writer, "", 200)
	c.get("/jobs").has("jobs.*.name", "reader")
	c.call("DELETE /namespaces/ns", "", 200)
	c.get("/namespaces").has("namespaces.*.isHidden", "false true")
	c.get("/search?q=e").has("totalCount", "0")

	c.send("START", "3", 3, side("outputs", "t"))
	c.get(writer).has("tags.*", "nightly", "latestRuns.*.state", "RUNNING COMPLETED", "outputs.*.name", "t")
	c.get("/namespaces/ns").has("isHidden", "false")
}

func testLists(c client) {
	c.get("/namespaces").has("namespaces.*.name", "default", "namespaces.*.ownerName", "anonymous")
	c.get("/namespaces/ns/jobs").has("jobs", "[]", "totalCount", "0")
	c.call("GET /namespaces/ns/datasets", "", 404)
	c.send("COMPLETE", "1", 1, job("a_job")+side("outputs", "c_table", "b_table"))
	c.send("FAIL", "2", 3, job("c_job"))
	c.send("start", "my-run-1", 2, job("b_job"))
	c.send("start", "my-run-1", 2, job("b_job"))
	c.send("OTHER", "4", 4, job("b_job"))
	c.call("POST /lineage", `{"eventTime":"2026-01-01T00:00:00Z","producer":"p","schemaURL":"x/JobEvent",`+job("static")+side("inputs", "b_table")+"}", 201)

	c.get("/jobs?limit=2&offset=1").has("jobs.*.name", "c_job a_job", "totalCount", "4")
	c.get("/jobs?lastRunStates=failed&lastRunStates=NEW").has("jobs.*.name", "b_job c_job static")
	c.get("/namespaces/ns/jobs/b_job/runs").has("runs.*.state", "RUNNING NEW", "runs.0.id", "9eaf075a-7d72-3143-8040-9cf47f401b86")
	c.get("/namespaces/ns/jobs/static").has("inputs.*.name", "b_table", "latestRuns", "<nil>")
	c.get("/namespaces/ns/datasets?offset=1").has("datasets.*.name", "c_table", "totalCount", "2")
	c.get("/events/lineage?limit=2").has("events.*.eventType", "OTHER FAIL", "totalCount", "5")
	c.get("/events/lineage?sortDirection=asc&after=2026-01-01T00:00:01Z&before=2026-01-01T00:00:03Z").has("events.*.eventType", "COMPLETE start")
	c.get("/search?q=B_").has("results.*.nodeId", "job:ns:b_job dataset:ns:b_table")
	c.get("/search?q=_job&sort=updated_at&limit=2&namespace=ns").has("results.*.name", "b_job c_job")
	c.get("/search?filter=job&sort=updated_at&limit=2&namespace=ns").has("results.*.name", "b_job c_job")
	c.get("/search?q=_job&after=2026-01-02").has("totalCount", "0")
}
