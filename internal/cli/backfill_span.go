package cli

import (
	"strings"
	"time"

	"dag_engine/internal/cron"
)

// span reads --from and --to.
func (o backfillOptions) span(zone *time.Location) (from, to time.Time, err error) {
	if o.from == "" {
		return from, to, misusef("--from is required: the date or time of the first slot, such as 2026-01-31")
	}
	if from, _, err = parseWhen("--from", o.from, zone); o.to == "" || err != nil {
		return from, time.Now(), err
	}
	_, to, err = parseWhen("--to", o.to, zone)
	return from, to, err
}

// parseWhen returns the first and the last moment of a date, or a time twice.
func parseWhen(flag, text string, zone *time.Location) (first, last time.Time, err error) {
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		// A schedule knows when a day begins even where the clocks skip or repeat midnight.
		midnight, err := cron.Parse("@daily", zone)
		noonBefore := time.Date(date.Year(), date.Month(), date.Day()-1, 12, 0, 0, 0, zone)
		if err == nil {
			first = midnight.Next(noonBefore)
			last = midnight.Next(first).Add(-time.Second)
		}
		return first, last, err
	}
	for _, layout := range []string{"2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", time.RFC3339} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), zone); err == nil {
			return t, t, nil
		}
	}
	return first, last, misusef("%s takes a date or a time, such as 2026-01-31 or 2026-01-31T09:00, not %q", flag, text)
}
