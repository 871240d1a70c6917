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

// Timetable returns the DAG's schedules.
func (d *DAG) Timetable() (table cron.Table) {
	for _, expr := range d.Schedules {
		if schedule, err := cron.Parse(expr, d.scheduleZone()); err == nil { // loading refuses any other
			table = append(table, schedule)
		}
	}
	return table
}

// NextSlot returns the earliest slot of any schedule that is later than after.
func (d *DAG) NextSlot(after time.Time) (time.Time, bool) {
	slot := d.Timetable().Next(after)
	return slot, !slot.IsZero()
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
