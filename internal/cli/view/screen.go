package view

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const (
	eraseRight = "\x1b[K"
	eraseBelow = "\x1b[J"
	// A frame is shown all at once, with the cursor hidden. Every frame undoes its
	// own modes, so that not even a KILL leaves the terminal changed.
	beginFrame = "\x1b[?2026h\x1b[?25l"
	endFrame   = "\x1b[?25h\x1b[?2026l"
	// A row must stay one row, even if the terminal measures it wider than we do.
	wrapOff = "\x1b[?7l"
	wrapOn  = "\x1b[?7h"
)

// screen keeps a few rows, redrawn in place, below lines that scroll.
//
// Between frames the cursor rests on a blank line above the rows, not below them.
// A resize rewraps the rows, so counting back up would go wrong, while everything
// below the cursor is always ours to erase. Stray typing lands on the blank line.
type screen struct {
	out  io.Writer
	size func() (columns, rows int)

	// mu is held while a frame is written, and while the process is suspended.
	mu      sync.Mutex
	rows    []string
	columns int

	// scrolled is the lines that the next frame will add, ready to write.
	scrolled []byte
}

// terminalSize measures a terminal. It has no rows while we are in the background,
// when the bottom of the screen is the shell's.
func terminalSize(file *os.File) (columns, rows int) {
	fd := int(file.Fd())
	columns, rows, err := term.GetSize(fd)
	if err != nil || columns == 0 || rows == 0 {
		columns, rows = 80, 24
	}
	if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && group != unix.Getpgrp() {
		rows = 0
	}
	return columns, rows
}

// print adds a line, of a screen of so many columns, above the rows.
func (s *screen) print(line string, columns int) {
	// Writing over the old rows, where erasing them first would flicker. But erasing
	// after a line that reaches the margin would take its last character.
	if len(line) < columns || width(line) < columns {
		s.scrolled = append(append(s.scrolled, line...), eraseRight+"\r\n"...)
	} else {
		s.scrolled = append(append(append(s.scrolled, eraseBelow...), line...), "\r\n"...)
	}
}

// draw writes a frame, unless it would change nothing.
func (s *screen) draw(rows []string, columns int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.scrolled) > 0 || !slices.Equal(rows, s.rows) || columns != s.columns && len(rows) > 0 {
		s.write(s.scrolled, rows, columns != s.columns)
		s.scrolled, s.columns = s.scrolled[:0], columns
	}
}

func (s *screen) write(scrolled []byte, rows []string, resized bool) {
	frame := []byte(beginFrame + "\r")
	if resized && len(s.rows) > 0 {
		frame = append(frame, eraseBelow...)
	}
	frame = append(append(frame, scrolled...), wrapOff...)
	for _, row := range rows {
		frame = append(append(frame, eraseRight+"\r\n"...), row...)
	}
	frame = append(frame, eraseBelow+wrapOn+"\r"...)
	if len(rows) > 0 {
		frame = fmt.Appendf(frame, "\x1b[%dA", len(rows))
	}
	_, _ = s.out.Write(append(frame, endFrame...)) // A terminal that has gone must not stop the run.
	s.rows = rows
}

// pause takes the rows off the screen for as long as during takes.
func (s *screen) pause(during func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.write(nil, nil, false)
	during()
}
