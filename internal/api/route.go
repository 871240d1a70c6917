package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"dag_engine/internal/auth"
	"dag_engine/internal/dag"
)

// maxBody is for documents. A definition may be as large as a file.
const (
	maxBody       = 1 << 20
	maxDefinition = 2 * dag.MaxFileSize
)

// handler leaves a failure for its caller to send.
type handler func(http.ResponseWriter, *http.Request) error

// route is all that is known of one route. The mux, the gate and the OpenAPI file all come from these.
type route struct {
	method, path, summary string
	needs                 auth.Permission
	// query describes each parameter, by name.
	query        map[string]string
	body, answer reflect.Type
	status       int
	handle       handler
}

// none is the body of a request that needs none.
type none struct{}

func get[A any](path string, needs auth.Permission, summary string, answer func(*http.Request) (A, error)) route {
	return raw[none, A](http.MethodGet, path, needs, summary, func(w http.ResponseWriter, r *http.Request) error {
		document, err := answer(r)
		if err != nil {
			return err
		}
		return send(w, http.StatusOK, document)
	})
}

// post takes a JSON body, which may be left out and needs no content type.
func post[B, A any](path string, needs auth.Permission, status int, summary string, answer func(*http.Request, B) (A, error)) route {
	r := raw[B, A](http.MethodPost, path, needs, summary, func(w http.ResponseWriter, r *http.Request) error {
		body, err := readJSON[B](w, r, maxBody)
		if err != nil {
			return err
		}
		document, err := answer(r, body)
		if err != nil {
			return err
		}
		return send(w, status, document)
	})
	r.status = status
	return r
}

// raw is a route whose handler reads a B and writes an A by itself. A string stands for plain text.
func raw[B, A any](method, path string, needs auth.Permission, summary string, handle handler) route {
	return route{method, path, summary, needs, nil, reflect.TypeFor[B](), reflect.TypeFor[A](), http.StatusOK, handle}
}

// with describes the query, and refuses any other parameter: a misspelt filter would list everything.
func (r route) with(query map[string]string) route {
	handle := r.handle
	r.query, r.handle = query, func(w http.ResponseWriter, request *http.Request) error {
		for name := range request.URL.Query() {
			if _, ok := query[name]; !ok && name != "_" { // which is how scripts get round caches
				return badRequest("unknown parameter %q (choose from %s)", name, strings.Join(slices.Sorted(maps.Keys(query)), ", "))
			}
		}
		return handle(w, request)
	}
	return r
}

func send(w http.ResponseWriter, status int, document any) error {
	encoded, err := json.Marshal(document)
	if err == nil {
		sendBytes(w, status, "application/json", append(encoded, '\n'))
	}
	return err
}

func sendBytes(w http.ResponseWriter, status int, contentType string, body []byte) {
	header := w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("Cache-Control", "no-store")
	allowWrite(w)
	w.WriteHeader(status)
	_, _ = w.Write(body) // there is nobody to tell
}

func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	tooLarge := fail(http.StatusRequestEntityTooLarge, "too_large", "the body is over the limit of %d MiB", limit>>20)
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	} else if err != nil {
		return nil, badRequest("the body could not be read: %v", err)
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // or it would cut a long answer short
	return data, nil
}

func readJSON[B any](w http.ResponseWriter, r *http.Request, limit int64) (body B, err error) {
	data, err := readBody(w, r, limit)
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return body, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&body)
	switch mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err); {
	case !utf8.Valid(data):
		return body, badRequest("the body is not UTF-8")
	case isMismatch && mismatch.Field != "":
		return body, badRequest("%s cannot be a JSON %s", mismatch.Field, mismatch.Value)
	case isMismatch:
		return body, badRequest("the body must be a JSON object, not a JSON %s", mismatch.Value)
	case err != nil:
		return body, badRequest("the body is not valid: %s", strings.TrimPrefix(err.Error(), "json: "))
	case len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0:
		return body, badRequest("the body goes on after its JSON object")
	}
	return body, nil
}

// checkText keeps from every query what no name holds and no database takes.
func checkText(r *http.Request) error {
	query, err := url.QueryUnescape(r.URL.RawQuery)
	if text := r.URL.Path + query; err != nil || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return badRequest("the address must be percent-encoded UTF-8, without NUL")
	}
	return nil
}

// parameters reads a query, and keeps the first fault.
type parameters struct {
	url.Values
	err error
}

func parametersOf(r *http.Request) *parameters { return &parameters{Values: r.URL.Query()} }

func (p *parameters) refuse(name, want string) {
	if p.err == nil {
		p.err = badRequest("%s must be %s, not %q", name, want, p.Get(name))
	}
}

func (p *parameters) number(name string, otherwise, least, most int64) int64 {
	if p.Get(name) == "" {
		return otherwise
	}
	n, err := strconv.ParseInt(p.Get(name), 10, 64)
	if err != nil || n < least || n > most {
		p.refuse(name, "a whole number from "+strconv.FormatInt(least, 10)+" to "+strconv.FormatInt(most, 10))
	}
	return n
}

// flag is true also for a parameter with no value.
func (p *parameters) flag(name string) bool {
	on, err := strconv.ParseBool(p.Get(name))
	if err != nil && p.Get(name) != "" {
		p.refuse(name, "true or false")
	}
	return on || p.Has(name) && p.Get(name) == ""
}

func (p *parameters) choice(name string, words ...string) string {
	if word := p.Get(name); word != "" && !slices.Contains(words, word) {
		p.refuse(name, "one of "+strings.Join(words, ", "))
	}
	return p.Get(name)
}

// span takes a length of time such as 30s, or a number of seconds.
func (p *parameters) span(name string, most time.Duration) time.Duration {
	text := p.Get(name)
	if _, err := strconv.ParseFloat("0"+text, 64); err == nil {
		text = "0" + text + "s"
	}
	length, err := dag.ParseSpan(text)
	if err != nil || length > most {
		p.refuse(name, "a length of time such as 30s, up to "+most.String())
	}
	return length
}
