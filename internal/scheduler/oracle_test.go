package scheduler

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"dag_engine/internal/cron"
	"dag_engine/internal/dag"
	"dag_engine/internal/store"
)

var zones = []string{"America/New_York", "America/Santiago", "Australia/Lord_Howe", "UTC"}

// A rule is a schedule, said again in a way that owes nothing to the parser.
type rule struct {
	cron  string
	fixed bool
	match func(hour, minute int) bool
}

var rules = []rule{
	{"30 0-2,23 * * *", true, func(h, m int) bool { return m == 30 && (h <= 2 || h == 23) }},
	{"0,15 0,2 * * *", true, func(h, m int) bool { return (m == 0 || m == 15) && (h == 0 || h == 2) }},
	{"*/45 * * * *", false, func(_, m int) bool { return m%45 == 0 }},
}

// slots reads the wall clock at every minute after from. A fixed rule fires when
// the clock first reaches or passes a time that it names, and any other when the clock shows one.
func (r rule) slots(zone *time.Location, from, to time.Time) (slots []time.Time) {
	wall := func(t time.Time) int {
		_, offset := t.In(zone).Zone()
		return int(t.Unix()+int64(offset)) / 60
	}
	names := func(minute int) bool { return r.match(minute/60%24, minute%60) }
	for t, reached := from.Add(time.Minute), wall(from); !t.After(to); t = t.Add(time.Minute) {
		shown := wall(t)
		fires := !r.fixed && names(shown)
		for ; reached < shown; reached++ {
			fires = fires || r.fixed && names(reached+1)
		}
		if fires {
			slots = append(slots, t)
		}
	}
	return slots
}

func loadZone(t *testing.T, name string) *time.Location {
	zone, err := cron.LoadZone(name)
	must(t, err)
	return zone
}

// clockChanges ticks a whole scheduler through the hours around each change of a year.
func clockChanges(s *server) {
	for z, name := range zones {
		zone := loadZone(s.t, name)
		change := utc("2027-01-01 00:00").In(zone)
		for half := range 2 {
			if _, end := change.ZoneBounds(); !end.IsZero() {
				change = end
			}
			s := serverOn(s.t, s.location, s.t.TempDir())
			dagName := func(r int) string { return fmt.Sprintf("z%d-%d-%d", z, half, r) }
			for r, rule := range rules {
				s.write(dagName(r), `schedule: "`+rule.cron+`"`, "timezone: "+name)
			}
			from, to := change.Add(-3*time.Hour), change.Add(3*time.Hour)
			for t := from; !t.After(to); t = t.Add(time.Minute) {
				s.reach(t)
			}
			for r, rule := range rules {
				var want []string
				for _, slot := range rule.slots(zone, from, to) {
					want = append(want, slot.UTC().Format("2006-01-02 15:04"))
				}
				s.want(dagName(r), want...)
			}
		}
	}
}

// A model takes turns as a scheduler does, with no database.
type model struct {
	table  cron.Table
	stored store.Schedule
	looked time.Time
	fired  []time.Time
}

func newModel(expr, zone string, start time.Time) *model {
	return &model{table: (&dag.DAG{Schedules: []string{expr}, Timezone: zone}).Timetable(), stored: store.Schedule{Through: start}, looked: start}
}

func (m *model) reach(now time.Time) {
	if now.Before(m.looked) {
		m.looked = now
		update(&m.stored, nil, "", now)
	}
	for {
		t, owed := nextTurn(m.table, m.stored, m.looked, now)
		if !owed {
			m.looked = now
			return
		}
		if t.apply(m.table, &m.stored); t.missed == "" {
			m.fired = append(m.fired, t.slot)
		}
	}
}

func TestAYearAgreesWithTheOracle(t *testing.T) {
	from, to := utc("2027-01-01 00:00"), utc("2028-01-01 00:00")
	for _, name := range zones {
		for _, rule := range rules {
			m := newModel(rule.cron, name, from)
			for now := from; !now.After(to); now = now.Add(5 * time.Minute) { // so each slot is under five minutes late
				m.reach(now)
			}
			if want := rule.slots(loadZone(t, name), from, to); !slices.EqualFunc(m.fired, want, time.Time.Equal) || len(m.stored.Fired) != 1 {
				t.Errorf("%s in %s: %d slots in %d spans, and the oracle has %d", rule.cron, name, len(m.fired), len(m.stored.Fired), len(want))
			}
		}
	}
}

func TestNoClockFiresASlotTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		now := utc("12:00")
		m := newModel("*/2 * * * *", "UTC", now)
		m.stored.CatchupWindow = rapid.SampledFrom([]time.Duration{0, 20 * time.Minute}).Draw(t, "window")
		for _, jump := range rapid.SliceOfN(rapid.IntRange(-7200, 7200), 0, 4*maxSpans).Draw(t, "jumps") {
			now = now.Add(time.Duration(jump) * time.Second)
			m.reach(now)
			// Until spans have to be merged, a slot that the clock has just passed has fired.
			if slot := now.Truncate(2 * time.Minute); jump > 120 && len(m.fired) < maxSpans && !slices.ContainsFunc(m.fired, slot.Equal) {
				t.Fatalf("%v has not fired at %v", slot, now)
			}
		}
		slices.SortFunc(m.fired, time.Time.Compare)
		if count := len(m.fired); len(slices.CompactFunc(m.fired, time.Time.Equal)) != count || len(m.stored.Fired) > maxSpans {
			t.Fatalf("a slot fired twice, or there are too many spans: %v", m.stored.Fired)
		}
	})
}
