package dag

import (
	"strings"
	"testing"
)

const withParams = valid + `params:
  DAY: ${DAG_DATE}
  NOTE:
  WHO: {required: true}
  ROWS: {type: integer, default: 5}
  RATE: {type: number}
  DRY: {type: boolean}
  TIER: {enum: [test, prod], default: test}
`

func TestBindParams(t *testing.T) {
	got, err := mustParse(t, withParams).BindParams(map[string]string{"WHO": "$(id)", "ROWS": "-010", "RATE": "1e-3"})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, got, map[string]string{"DAY": "${DAG_DATE}", "NOTE": "", "WHO": "$(id)", "ROWS": "-010", "RATE": "1e-3", "DRY": "", "TIER": "test"})
}

func TestBindParamsRefuses(t *testing.T) {
	d := mustParse(t, withParams)
	for _, test := range []struct{ name, value, want string }{
		{"day", "x", `unknown param "day" (did you mean "DAY"?)`},
		{"ROWS", "1.5", `param ROWS must be an integer, not "1.5"`},
		{"RATE", "Inf", `param RATE must be a number such as 2.5, not "Inf"`},
		{"DRY", "1", `param DRY must be true or false, not "1"`},
		{"TIER", "live", `param TIER cannot be "live" (choose from test, prod)`},
		{"NOTE", "a\x00", "param NOTE holds a NUL byte, which no variable can carry"},
		{"NOTE", "\xff", "param NOTE is not valid UTF-8"},
		{"NOTE", strings.Repeat("x", MaxValueSize+1), "param NOTE is over 120 KiB (pass the path of a file instead)"},
	} {
		if _, err := d.BindParams(map[string]string{"WHO": "me", test.name: test.value}); err == nil || err.Error() != test.want {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
	_, err := d.BindParams(nil)
	equal(t, err.Error(), "param WHO is required (pass WHO=VALUE)")
}
