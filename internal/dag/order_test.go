package dag

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestStages(t *testing.T) {
	d := mustParse(t, `name: t
steps:
  - {name: report, command: x, depends: [left, root]}
  - {name: right, command: x, depends: alone}
  - {name: root, command: x}
  - {name: left, command: x, depends: root}
  - {name: alone, command: x}`)
	equal(t, d.Stages(), [][]int{{2, 4}, {1, 3}, {0}})
}

func TestCyclesOfRandomGraphs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		d := &DAG{Steps: make([]Step, 1+random.IntN(8))}
		for i := range d.Steps {
			d.Steps[i].Name = fmt.Sprint(i)
			for j := range d.Steps {
				if random.IntN(8) == 0 {
					d.Steps[i].Depends = append(d.Steps[i].Depends, fmt.Sprint(j))
				}
			}
		}
		if err := d.Link(); err != nil {
			t.Fatal(err)
		}
		cyclic := false
		for i := range d.Steps {
			cyclic = cyclic || d.Downstream(d.Dependents(i)...)[i]
		}
		cycles := d.cycles()
		if cyclic != (len(cycles) > 0) {
			t.Fatalf("found %v in %+v", cycles, d.Steps)
		}
		for _, cycle := range cycles {
			for k, i := range cycle {
				if !slices.Contains(d.Dependents(cycle[(k+1)%len(cycle)]), i) {
					t.Fatalf("%v is no cycle of %+v", cycle, d.Steps)
				}
			}
		}
	}
}

func TestLongCycleIsAbridged(t *testing.T) {
	_, problems := Parse("t.yaml", []byte(strings.Replace(chain(1000), "s0\n", "s0\n    depends: s999\n", 1)))
	if got := problems.Error(); !strings.Contains(got, "cycle detected: s0 -> s999 -> s998") || !strings.Contains(got, "-> ... -> s1 -> s0 (") {
		t.Error(got)
	}
}

func TestFind(t *testing.T) {
	d := mustParse(t, valid+"  - {name: load data, command: x}")
	for _, name := range []string{"load data", "load_data"} {
		i, err := d.Find(name)
		equal(t, []any{i, err}, []any{1, nil})
	}
	_, err := d.Find("laod data")
	equal(t, err.Error(), `t has no step "laod data" (did you mean "load data"?)`)
}

func TestSuggest(t *testing.T) {
	candidates := []string{"ingest", "ingest_all", "retry_policy", "año", "dir"}
	for word, want := range map[string]string{
		"ingets": "ingest", "INGEST": "ingest", "ingestal": "ingest_all", "retryPolicy": "retry_policy",
		"retry": "retry_policy", "ano": "año", "x": "", "report": "", "": "",
	} {
		if got := Suggest(word, candidates); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestZonesAndSlots(t *testing.T) {
	after := time.Date(2027, 1, 1, 1, 0, 0, 0, time.UTC)
	for _, test := range []struct{ keys, zone, slot string }{
		{"timezone: Asia/Tokyo\nschedule: 0 9 * * *", "Asia/Tokyo", "2027-01-02T09:00:00+09:00"},
		{"schedule: CRON_TZ=Asia/Tokyo @daily", "Asia/Tokyo", "2027-01-02T00:00:00+09:00"},
		{"timezone: UTC\nschedule: [0 9 * * *, CRON_TZ=Asia/Tokyo 0 11 * * *]", "UTC", "2027-01-01T11:00:00+09:00"},
		{"", "Local", "0001-01-01T00:00:00Z"},
	} {
		d := mustParse(t, valid+test.keys)
		slot, ok := d.NextSlot(after)
		equal(t, []any{d.Location().String(), slot.Format(time.RFC3339), ok}, []any{test.zone, test.slot, test.keys != ""})
	}
}
