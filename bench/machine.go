package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"time"
)

// hardware describes this machine, in more detail where /proc tells.
func hardware() string {
	text := fmt.Sprintf("%s/%s, %s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.Version(), runtime.NumCPU())
	if model := procField("cpuinfo", `model name\s*: (.+)`); model != "" {
		text += " of " + model
	}
	if kib, err := strconv.Atoi(procField("meminfo", `MemTotal:\s*(\d+)`)); err == nil {
		text += fmt.Sprintf(", %.0f GiB", float64(kib)/(1<<20))
	}
	return text
}

func procField(file, pattern string) string {
	text, _ := os.ReadFile("/proc/" + file)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

// fsyncTime is the median cost of appending a page durably, as a commit does.
func fsyncTime(dir string) (time.Duration, error) {
	file, err := os.Create(filepath.Join(dir, "fsync"))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	page := make([]byte, 4096)
	times := make([]time.Duration, 200)
	for i := range times {
		if _, err := file.Write(page); err != nil {
			return 0, err
		}
		start := time.Now()
		if err := file.Sync(); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	return median(times), nil
}
