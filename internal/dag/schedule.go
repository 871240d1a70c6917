package dag

import (
	"time"

	"dag_engine/internal/cron"
)

// Location returns the zone of the DAG's dates: its timezone, else the CRON_TZ
// of its first schedule, else the host's.
func (d *DAG) Location() *time.Location {
	if d.Timezone == "" && len(d.Schedules) > 0 {
		if first, err := cron.Parse(d.Schedules[0], time.Local); err == nil {
			return first.Location()
		}
	}
	return d.scheduleZone()
}

// NextSlot returns the earliest slot of any schedule that is later than after.
func (d *DAG) NextSlot(after time.Time) (time.Time, bool) {
	var earliest time.Time
	for _, expr := range d.Schedules {
		schedule, err := cron.Parse(expr, d.scheduleZone())
		if err != nil {
			continue // loading refuses such a schedule
		}
		if slot := schedule.Next(after); !slot.IsZero() && (earliest.IsZero() || slot.Before(earliest)) {
			earliest = slot
		}
	}
	return earliest, !earliest.IsZero()
}

// scheduleZone is the zone of the schedules that have no CRON_TZ of their own.
func (d *DAG) scheduleZone() *time.Location {
	if d.Timezone != "" {
		if zone, err := cron.LoadZone(d.Timezone); err == nil {
			return zone
		}
	}
	return time.Local
}
