package cron

import (
	"os"
	"path/filepath"
	"testing"
)

func TestHostZone(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "link")
	if err := os.Symlink("../usr/share/zoneinfo/America/Santiago", link); err != nil {
		t.Fatal(err)
	}
	for tz, want := range map[string]string{
		"Asia/Tokyo": "Asia/Tokyo", ":" + link: "America/Santiago", "": "UTC", "Nowhere/Land": "UTC", link + "-missing": "UTC", dir: "",
	} {
		t.Setenv("TZ", tz)
		if got := HostZone(); got != want {
			t.Errorf("TZ=%s gave %q, want %q", tz, got, want)
		}
	}
}
