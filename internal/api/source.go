package api

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"dag_engine/internal/auth"
	"dag_engine/internal/catalog"
	"dag_engine/internal/client"
	"dag_engine/internal/cron"
	"dag_engine/internal/dag"
)

func (a *API) sourceRoutes() []route {
	return []route{
		raw[none, client.DAGDetail](http.MethodGet, "/api/dags/{name}", auth.Read, "Get a DAG, with its steps and source", a.getDAG),
		raw[client.Source, client.DAGDetail](http.MethodPut, "/api/dags/{name}", auth.Administer,
			"Save valid source, as JSON or as the YAML itself. If-Match takes the revision; If-None-Match: * only creates", a.putDAG),
		raw[client.Source, client.Verdict](http.MethodPost, "/api/dags/{name}/validate", auth.Administer, "Validate source without saving it", a.validateDAG),
		raw[none, any](http.MethodGet, "/api/schema.json", auth.Read, "Get the JSON Schema of a DAG file", func(w http.ResponseWriter, _ *http.Request) error {
			sendBytes(w, http.StatusOK, "application/json", dag.Schema())
			return nil
		}),
	}
}

func (a *API) getDAG(w http.ResponseWriter, r *http.Request) error {
	entry, err := a.entry(r)
	if err != nil {
		return err
	}
	entry = a.Folder.Fresh(entry)
	detail := client.DAGDetail{Params: []client.Param{}, Handlers: []client.DAGStep{}, Steps: catalog.DescribeSteps(entry.DAG)}
	if detail.DAG, err = a.feed.document(r.Context(), entry); err != nil {
		return err
	}
	source, _ := readSource(entry.Path) // the validation says why there is none
	text, _ := dag.Text(entry.Path, source)
	detail.Source, detail.Revision, detail.HostZone = string(text), revision(source), cron.HostZone()
	if d := entry.DAG; d != nil {
		for _, param := range d.Params {
			detail.Params = append(detail.Params, client.Param(param))
		}
		for _, hook := range dag.Hooks {
			if handler := d.Handlers[hook]; handler != nil {
				detail.Handlers = append(detail.Handlers, catalog.DescribeStep(handler))
			}
		}
	}
	w.Header().Set("ETag", `"`+detail.Revision+`"`)
	return send(w, http.StatusOK, detail)
}

func readSource(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > dag.MaxFileSize {
		return nil, fmt.Errorf("%s is not a DAG file", path)
	}
	return os.ReadFile(path)
}

func revision(source []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(source)) }

// withSubmission parses the source of a request, and holds the edit lock while fn sees it.
func (a *API) withSubmission(w http.ResponseWriter, r *http.Request, fn func(catalog.Entry, []byte) error) error {
	name := r.PathValue("name")
	if strings.HasPrefix(name, ".") || strings.ContainsAny(name, `/\`) || len(name) > 200 {
		return badRequest("a DAG's name is that of a file: at most 200 bytes, with no slash and no dot in front")
	}
	source, err := readBody(w, r, maxDefinition)
	if err != nil {
		return err
	}
	// No DAG has the key "source", so the two forms cannot be confused, whatever curl calls them.
	var wrapped struct{ Source *string }
	if json.Unmarshal(source, &wrapped) == nil && wrapped.Source != nil {
		source = []byte(*wrapped.Source)
	}
	a.editing.Lock()
	defer a.editing.Unlock()
	if r.Method == http.MethodPut {
		a.Folder.Refresh()
	}
	path := filepath.Join(a.Folder.Dir(), name+".yaml")
	if existing, ok := a.Folder.Get(name); ok {
		path = existing.Path
	}
	return fn(catalog.Parse(path, source, a.Desk.Config), source)
}

func (a *API) validateDAG(w http.ResponseWriter, r *http.Request) error {
	var verdict client.Verdict
	err := a.withSubmission(w, r, func(entry catalog.Entry, _ []byte) error {
		verdict = client.Verdict{Validation: entry.Validation(), Steps: catalog.DescribeSteps(entry.DAG)}
		return nil
	})
	if err != nil {
		return err
	}
	return send(w, http.StatusOK, verdict)
}

func (a *API) putDAG(w http.ResponseWriter, r *http.Request) error {
	err := a.withSubmission(w, r, func(entry catalog.Entry, source []byte) error {
		if err := checkRevision(r, entry.Path); err != nil {
			return err
		} else if entry.DAG == nil {
			return invalid(entry)
		}
		if err := catalog.Save(entry.Path, source); err != nil {
			return err
		}
		a.Folder.Refresh()
		return a.audit(r.Context(), client.AuditEntry{Action: "edit", DAG: entry.Name, Detail: "revision " + revision(source)})
	})
	if err != nil {
		return err
	}
	return a.getDAG(w, r)
}

func checkRevision(r *http.Request, path string) error {
	current, err := readSource(path)
	exists := !errors.Is(err, fs.ErrNotExist)
	switch wanted := r.Header.Get("If-Match"); {
	case exists && r.Header.Get("If-None-Match") == "*":
		return fail(http.StatusPreconditionFailed, "dag_exists", "there is a DAG of that name already; choose another")
	case wanted != "" && (!exists || wanted != "*" && !strings.Contains(wanted, revision(current))):
		return fail(http.StatusPreconditionFailed, "edit_conflict", "the file has changed since you read it; get it again and repeat your edit")
	default:
		return nil
	}
}
