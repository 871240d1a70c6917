package cron

import (
	"fmt"
	"sync"
	"time"
	_ "time/tzdata" // for hosts, such as small containers, that have no zone files
)

// zones saves reading a zone's file again for each schedule that names it.
var zones sync.Map

// LoadZone returns the time zone with this IANA name.
func LoadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" {
		return nil, fmt.Errorf("unknown time zone %.64q: use a name such as Europe/Madrid or UTC", name)
	}
	zones.Store(name, zone)
	return zone, nil
}
