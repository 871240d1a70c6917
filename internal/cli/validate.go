package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dag_engine/internal/catalog"
	"dag_engine/internal/cli/view"
	"dag_engine/internal/client"
	"dag_engine/internal/dag"
)

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate [FILE-or-DIR...]",
		Short: "Check workflow files without running them",
		Long: `Check workflow files without running them, and print which steps start together.

With no argument it checks the DAG folder.`,
		ValidArgsFunction: a.completeDAGsOrFiles,
		RunE:              a.configured(a.validate),
	}
	a.addJSONFlag(cmd)
	return cmd
}

// verdict is the JSON document of validate.
type verdict struct {
	Valid bool          `json:"valid"`
	Files []fileVerdict `json:"files"`
}

type fileVerdict struct {
	File string `json:"file"`
	client.Validation
	Stages [][]string `json:"stages"`
}

func (a *app) validate(_ context.Context, args []string) error {
	if len(args) == 0 {
		args = []string{a.config.DagsDir}
	}
	all := verdict{Valid: true}
	for _, arg := range args {
		for _, entry := range a.entriesFor(arg) {
			file := fileVerdict{entry.Path, entry.Validation(), [][]string{}}
			if file.Valid {
				file.Stages = stageNames(entry.DAG, nil)
			}
			if !a.json {
				a.tellProblems(entry.Problems)
			}
			all.Valid, all.Files = all.Valid && file.Valid, append(all.Files, file)
		}
	}
	if err := a.report(all, all.text); err != nil || all.Valid {
		return err
	}
	return exitMisuse
}

func (v verdict) text(st view.Style) string {
	var b strings.Builder
	for _, file := range v.Files {
		if file.Valid {
			b.WriteString(st.Stages(file.File, file.Stages))
		}
	}
	if v.Valid {
		return b.String() + "Validation: PASS\n"
	}
	return b.String() + "Validation: FAIL\n"
}

// entriesFor loads a folder, a file or a name. What cannot be found is an invalid
// entry, so that it fails the validation without hiding the other arguments.
func (a *app) entriesFor(arg string) []catalog.Entry {
	missing := func(message string) []catalog.Entry {
		return []catalog.Entry{{Path: arg, Problems: dag.Problems{{File: arg, Message: message}}}}
	}
	if info, err := os.Stat(arg); err == nil && info.IsDir() || arg == a.config.DagsDir {
		entries, err := catalog.Load(arg, a.config)
		if err != nil {
			return missing(err.Error())
		}
		if len(entries) == 0 {
			return missing("the folder has no .yaml or .yml files")
		}
		return entries
	}
	path, err := catalog.Resolve(a.config.DagsDir, arg)
	if err != nil {
		return missing(err.Error())
	}
	return []catalog.Entry{catalog.LoadFile(path, a.config)}
}
