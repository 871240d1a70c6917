package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dag_engine/internal/cli/view"
	"dag_engine/internal/store"
)

// unfinishedAtBackup is the message of a run that the copy will never carry on by itself.
const unfinishedAtBackup = "it was unfinished when this backup was made, and may have gone on afterwards; check what it did before you retry it"

func (a *app) backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup PATH",
		Short: "Copy the database and its log files",
		Long: `Copy the database to the new file PATH, and its log files to the new folder PATH.d.

It is safe beside a live server. In the copy, runs that have not ended are closed
as lost, so that a restore repeats no step by itself.`,
		Example: "  dag_engine backup ~/backups/dag_engine-$(date +%F).db",
		Args:    takes(1, 1),
		RunE:    a.onDatabase(func(ctx context.Context, args []string) error { return a.backup(ctx, args[0]) }),
	}
	a.addJSONFlag(cmd)
	return cmd
}

// backupReport is the JSON document of backup.
type backupReport struct {
	store.Backup
	Unfinished int `json:"unfinished"`
}

func (a *app) backup(ctx context.Context, path string) error {
	if info, err := os.Stat(path); path == "" || strings.HasSuffix(path, "/") || err == nil && info.IsDir() {
		return misusef("%q is not a file's name; give one, as in backups/monday.db", path)
	}
	st, err := a.openExisting(ctx)
	if errors.Is(err, store.ErrNoDatabase) {
		return misusef("nothing to back up: %s", a.noDatabase())
	} else if err != nil {
		return err
	}
	defer st.Close()

	ctx, in := catchInterrupts(ctx) // so that a part of a copy is not left
	var report backupReport
	report.Backup, err = st.Backup(ctx, path, func(copied *store.Store) (err error) {
		report.Unfinished, err = a.desk(copied).CloseUnfinished(ctx, unfinishedAtBackup)
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		return misusef("%w; a backup never overwrites, so choose another name", err)
	} else if err != nil {
		return in.unless(fmt.Errorf("no backup was made: %w", err))
	}
	return a.report(report, func(view.Style) string {
		text := fmt.Sprintf("Copied %s to %s, and %s to %s.\n", counted(report.Runs, "run"), report.Path, counted(report.LogFiles, "log file"), report.Folder)
		if report.Unfinished > 0 {
			text += fmt.Sprintf("The copy has %s closed as lost.\n", counted(report.Unfinished, "unfinished run"))
		}
		return text
	})
}
