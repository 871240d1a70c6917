//go:build linux

package e2e

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestLineagePorts(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	server := s.start("server", "--dags-dir", ".", "--port", "0", "--lineage-port", "0", "--lineage-port", "0")
	server.awaitOutput("listening on")
	ports := regexp.MustCompile(`also at (\S+)`).FindAllStringSubmatch(server.stdout.String()+server.stderr.String(), -1)
	if len(ports) != 2 {
		t.Fatalf("want two more addresses: %s", server)
	}
	expect := func(method, url, body, origin string, status int, text string) {
		t.Helper()
		request, err := http.NewRequest(method, url, strings.NewReader(body))
		s.check(err)
		request.Header.Set("Origin", origin)
		response, err := http.DefaultTransport.RoundTrip(request)
		s.check(err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		s.check(err)
		if response.StatusCode != status || !strings.Contains(string(answer), text) {
			t.Errorf("%s %s gave %s %s", method, url, response.Status, answer)
		}
	}
	const event = `{"eventType":"COMPLETE","eventTime":"2026-01-01T00:00:00Z","producer":"p","run":{"runId":"1"},
		"job":{"namespace":"ns","name":"job"},"outputs":[{"namespace":"ns","name":"postgres://table"}]}`
	first, second := ports[0][1], ports[1][1]
	expect("POST", first+"/api/v1/lineage", event, "http://pages.example", http.StatusForbidden, "cross_site")
	expect("POST", first+"/api/v1/lineage", event, "", http.StatusCreated, "")
	expect("GET", second+"/api/v1/lineage?nodeId=dataset:ns:postgres://table&depth=10", "", "", http.StatusOK, `"job:ns:job"`)
	expect("GET", second+"/api/v1/namespaces/ns/datasets/postgres:%2F%2Ftable", "", "", http.StatusOK, `"currentVersion"`)
	expect("GET", second+"/", "", "", http.StatusFound, `"/lineage"`)

	taken := first[strings.LastIndex(first, ":")+1:]
	s.exits(1, "server", "--port", "0", "--lineage-port", taken).awaitOutput("--lineage-port " + taken)
	server.signal(syscall.SIGTERM)
	server.exits(0)
}
