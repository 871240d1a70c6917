package executor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dag_engine/internal/dag"
	"dag_engine/internal/openlineage"
	"dag_engine/internal/run"
)

// Lineage tells steps where the tools that they call can report lineage. Nil tells them nothing.
type Lineage struct {
	URL, Namespace string
	// Key is empty if the server needs none.
	Key string
	// ParentID gives OPENLINEAGE_PARENT_ID for an attempt.
	ParentID func(*run.Step) string
}

// secrets holds the key, so that it is masked like any other secret.
func (l *Lineage) secrets() secrets {
	if l == nil || l.Key == "" {
		return nil
	}
	return secrets{{Name: "DAG_LINEAGE_KEY", Value: l.Key}}
}

// offerAddress comes before all that the DAG declares, which may use or replace it.
func (l *Lineage) offerAddress(v *variables, step *run.Step) {
	if l == nil {
		return
	}
	for _, prefix := range []string{"MARQUEZ", "OPENLINEAGE"} {
		v.setDefault(prefix+"_URL", value{text: l.URL})
		v.setDefault(prefix+"_NAMESPACE", value{text: l.Namespace})
	}
	v.setDefault("OPENLINEAGE_PARENT_ID", value{text: l.ParentID(step)})
}

// offerKey comes last, so that a tool which the DAG points at another server does not send it there.
func (l *Lineage) offerKey(v *variables) {
	if l == nil || l.Key == "" {
		return
	}
	for _, prefix := range []string{"MARQUEZ", "OPENLINEAGE"} {
		if url, _ := v.lookup(prefix + "_URL"); url == l.URL {
			v.setDefault(prefix+"_API_KEY", value{text: l.Key, secret: true})
		}
	}
}

func (v *variables) setDefault(name string, to value) {
	if _, ok := v.lookup(name); !ok {
		to.incidental = true
		v.set(name, to)
	}
}

// datasets returns the URIs of what the attempt reads and writes, or nil if the step declares none.
func (a *attempt) datasets() (*run.Datasets, error) {
	if !a.spec.HasDatasets() {
		return nil, nil
	}
	inputs, inErr := a.datasetURIs("inputs", a.spec.Inputs)
	outputs, outErr := a.datasetURIs("outputs", a.spec.Outputs)
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, err
	}
	return &run.Datasets{Inputs: inputs, Outputs: outputs}, nil
}

func (a *attempt) datasetURIs(key string, names []string) (uris []string, err error) {
	for i, written := range names {
		uri, err := a.datasetURI(written)
		if err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", key, i, err)
		}
		if !slices.Contains(uris, uri) {
			uris = append(uris, uri)
		}
	}
	return uris, nil
}

func (a *attempt) datasetURI(written string) (string, error) {
	name, err := a.place.variables.expand(written)
	if err = cmp.Or(err, dag.CheckDataset(name)); err != nil {
		return "", err
	}
	if name != written {
		name = a.maskURI(name)
	}
	uri := openlineage.DatasetURI(name, a.secrets().mask(a.place.dir))
	return uri, dag.CheckDataset(uri)
}

// maskURI keeps the scheme of a URI that begins with a secret, lest the rest be taken for a path.
func (a *attempt) maskURI(name string) string {
	shown := a.secrets().mask(name)
	if scheme, _, ok := strings.Cut(name, "://"); ok && !strings.Contains(shown, "://") {
		return scheme + "://" + shown
	}
	return shown
}
