package marquez

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"
)

// measured keeps the size of the largest write.
type measured struct {
	*httptest.ResponseRecorder
	largest int
}

func (m *measured) Write(p []byte) (int, error) {
	m.largest = max(m.largest, len(p))
	return m.ResponseRecorder.Write(p)
}

func testLargePages(c client) {
	const count, size = 8, partBytes / 2
	facets := fmt.Sprintf(`"facets":{"large":{"text":%q}}`, strings.Repeat("x", size))
	for i := range count {
		c.send("COMPLETE", fmt.Sprint(i), i, job("j")+`"outputs":[{"namespace":"ns","name":"t",`+facets+"}],")
	}
	for member, path := range map[string]string{
		"events": "/events/lineage", "runs": "/namespaces/ns/jobs/j/runs", "versions": "/namespaces/ns/datasets/t/versions",
	} {
		w := &measured{ResponseRecorder: httptest.NewRecorder()}
		c.mux.ServeHTTP(w, httptest.NewRequest("GET", Prefix+path, nil))
		var page map[string]any
		if err := json.Unmarshal(w.Body.Bytes(), &page); err != nil {
			c.Fatal(path, err)
		}
		if items, _ := page[member].([]any); len(items) != count || w.Body.Len() < count*size || w.largest > 2*partBytes {
			c.Errorf("%s gave %d items in %d bytes, of which %d were held at once", path, len(items), w.Body.Len(), w.largest)
		}
	}
}
