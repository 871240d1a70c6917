package convert_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"dag_engine/internal/convert"
	"dag_engine/internal/dag"
)

// seed adds the scripts' files whose names have this ending.
func seed(f *testing.F, ending string) {
	scripts, _ := filepath.Glob("testdata/*.txtar")
	for _, script := range scripts {
		archive, err := txtar.ParseFile(script)
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range archive.Files {
			if strings.HasSuffix(file.Name, ending) {
				f.Add(file.Data)
			}
		}
	}
}

// check holds for any input: it becomes valid files, or errors and no file.
func check(t *testing.T, results []convert.Result) {
	if len(results) == 0 {
		t.Fatal("no result")
	}
	for _, result := range results {
		if failed := len(result.Problems.Errors()) > 0; result.From != "" && failed == (len(result.Files) > 0) {
			t.Errorf("%d files, with these problems: %v", len(result.Files), result.Problems)
		}
		for _, file := range result.Files {
			if d, problems := dag.Parse(file.Name, file.Text); d == nil || !filepath.IsLocal(file.Name) || filepath.Base(file.Name) != file.Name {
				t.Errorf("%s: %v\n%s", file.Name, problems, file.Text)
			}
		}
	}
}

func FuzzDagu(f *testing.F) {
	seed(f, ".yaml")
	f.Fuzz(func(t *testing.T, text []byte) {
		results, err := convert.Dagu([]convert.Source{{Path: filepath.Join(t.TempDir(), "job.yaml"), Text: text}}, convert.DaguOptions{})
		if err != nil {
			t.Fatal(err)
		}
		check(t, results)
	})
}

func FuzzCrontab(f *testing.F) {
	seed(f, "crontab")
	f.Fuzz(func(t *testing.T, text []byte) {
		check(t, convert.Crontab(convert.Source{Path: "crontab", Text: text}, convert.CrontabOptions{}))
	})
}
