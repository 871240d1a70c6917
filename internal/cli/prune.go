package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dag_engine/internal/auth"
	"dag_engine/internal/cli/view"
	"dag_engine/internal/client"
	"dag_engine/internal/dag"
	"dag_engine/internal/retention"
	"dag_engine/internal/store"
)

func (a *app) pruneCommand() *cobra.Command {
	var olderThan string
	var expiry store.Expiry
	cmd := &cobra.Command{
		Use:   "prune --older-than AGE",
		Short: "Delete old runs with their logs",
		Long: `Delete the runs that ended longer ago than AGE, with their logs and lineage events,
and what is as old in the record of who did what.

It is safe beside a live server, and never deletes an unfinished run. It also
removes what a clean-up with sqlite3 has left behind.`,
		Example: "  dag_engine prune --older-than 30d --dry-run",
		Args:    takes(0, 0),
	}
	cmd.RunE = a.onDatabase(func(ctx context.Context, _ []string) error {
		age, err := dag.ParseSpan(olderThan)
		if err != nil {
			return misusef("--older-than: %w", err)
		}
		if expiry.DAG != "" {
			expiry.DAG, _ = dag.NameOf(expiry.DAG) // Its file will do.
		} else if cmd.Flags().Changed("dag") {
			return misusef("--dag needs a name; leave it out to prune every DAG")
		}
		expiry.Before = time.Now().Add(-age).UTC()
		return a.prune(ctx, expiry)
	})
	cmd.Flags().StringVar(&olderThan, "older-than", "", "the `age` past which a run goes, such as 12h or 30d")
	cmd.Flags().StringVar(&expiry.DAG, "dag", "", "prune only the DAG with this `name`")
	cmd.Flags().BoolVar(&expiry.DryRun, "dry-run", false, "count the runs; delete nothing")
	_ = cmd.MarkFlagRequired("older-than") // It is declared just above.
	completeFlag(cmd, "dag", a.completeDAGs)
	a.addJSONFlag(cmd)
	return cmd
}

// pruneReport is the JSON document of prune.
type pruneReport struct {
	Before time.Time       `json:"before"`
	DryRun bool            `json:"dry_run"`
	Runs   int             `json:"runs"`
	DAGs   store.Pruned    `json:"dags"`
	Swept  retention.Swept `json:"swept"`
	// LineageRuns counts the runs of any producer that left the lineage.
	LineageRuns int `json:"lineage_runs"`
	// AuditEntries counts what left the record of who did what.
	AuditEntries int64 `json:"audit_entries"`
}

func (a *app) prune(ctx context.Context, expiry store.Expiry) error {
	report := pruneReport{Before: expiry.Before, DryRun: expiry.DryRun, DAGs: store.Pruned{}}
	st, err := a.openExisting(ctx)
	if errors.Is(err, store.ErrNoDatabase) {
		return misusef("nothing to prune: %s", a.noDatabase())
	} else if err != nil {
		return err
	}
	defer st.Close()
	if report.DAGs, err = st.Prune(ctx, expiry); err == nil {
		report.LineageRuns, err = retention.PruneLineage(ctx, st, expiry)
	}
	if err == nil {
		report.AuditEntries, err = auth.PruneRecord(ctx, st.DB, expiry.Before, expiry.DAG, expiry.DryRun)
	}
	if err == nil && !expiry.DryRun {
		report.Swept, err = retention.Sweep(ctx, a.desk(st))
	}
	for _, runs := range report.DAGs {
		report.Runs += runs
	}
	if !expiry.DryRun && (report.Runs+report.LineageRuns > 0 || report.AuditEntries > 0) {
		detail := counted(report.Runs, "run") + " from before " + expiry.Before.Format(time.RFC3339)
		err = cmp.Or(err, record(ctx, st, client.AuditEntry{Action: "prune", DAG: expiry.DAG, Detail: detail}))
	}
	if err != nil {
		return fmt.Errorf("stopped after %s: %w", counted(report.Runs, "run"), err)
	}
	return a.report(report, func(view.Style) string { return report.text(st.Location()) })
}

func (r pruneReport) text(location string) string {
	var b strings.Builder
	verb := "Deleted"
	if r.DryRun {
		verb = "Would delete"
	}
	fmt.Fprintf(&b, "%s %s that ended before %s from %s.\n", verb, counted(r.Runs, "run"), r.Before.Local().Format(time.DateTime), location)
	for _, name := range slices.Sorted(maps.Keys(r.DAGs)) {
		fmt.Fprintf(&b, "%8d  %s\n", r.DAGs[name], name)
	}
	if r.LineageRuns > 0 {
		fmt.Fprintf(&b, "%s %s; the graph stays as it is.\n", verb, counted(r.LineageRuns, "lineage run"))
	}
	if r.AuditEntries > 0 {
		fmt.Fprintf(&b, "%s %s from the record of who did what.\n", verb, counted(int(r.AuditEntries), "change"))
	}
	var swept []string
	for _, kind := range []struct {
		count int
		noun  string
	}{{r.Swept.Runs, "deleted run"}, {r.Swept.LogFolders, "log folder"}, {r.Swept.Definitions, "unused definition"}, {r.Swept.Owners, "dead owner"}} {
		if kind.count > 0 {
			swept = append(swept, counted(kind.count, kind.noun))
		}
	}
	if swept != nil {
		fmt.Fprintf(&b, "Swept up what was left of %s.\n", strings.Join(swept, ", "))
	}
	return b.String()
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
