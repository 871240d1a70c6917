package web

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func get(path, encoding string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("Accept-Encoding", encoding)
	Handler("/a&b").ServeHTTP(answer, request)
	return answer
}

func TestADeepLinkGetsThePageWithItsBase(t *testing.T) {
	page := get("/dags/report.v2", "")
	if !strings.Contains(page.Body.String(), `<base href="/a&amp;b/"`) {
		t.Errorf("the base is wrong:\n%s", page.Body)
	}
	if header := page.Header(); header.Get("Cache-Control") != "no-cache" || header.Get("Content-Security-Policy") != policy {
		t.Errorf("the headers are %v", header)
	}
}

func TestAssetsAreTheSameWithAndWithoutGzip(t *testing.T) {
	assets := regexp.MustCompile(`/assets/[^"]+`).FindAllString(get("/", "").Body.String(), -1)
	if len(assets) == 0 {
		t.Fatal("the page names no assets")
	}
	for _, path := range assets {
		packed := get(path, "br, gzip")
		reader, err := gzip.NewReader(packed.Body)
		if err != nil {
			t.Fatal(path, err)
		}
		if plain, err := io.ReadAll(reader); err != nil || string(plain) != get(path, "").Body.String() {
			t.Errorf("%s differs: %v", path, err)
		}
		if !strings.Contains(packed.Header().Get("Cache-Control"), "immutable") {
			t.Errorf("%s is not cached for good", path)
		}
	}
	if gone := get("/assets/old.js", "gzip"); gone.Code != http.StatusNotFound || gone.Header().Get("Cache-Control") != "" {
		t.Errorf("a missing asset gives %d, %v", gone.Code, gone.Header())
	}
}
