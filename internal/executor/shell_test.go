package executor

import (
	"strings"
	"testing"

	"dag_engine/internal/dag"
)

func TestShellForms(t *testing.T) {
	for _, test := range []struct {
		written string
		exact   bool
		want    string
	}{
		{"", false, "/bin/sh -e -c"},
		{"bash -o pipefail", false, "bash -o pipefail -e -c"},
		{"bash -c", false, "bash -e -c"},
		{"bash -lc", false, "bash -l -e -c"},
		{"bash --norc", false, "bash --norc -e -c"},
		{"/usr/bin/env X=1 zsh-5.9", false, "/usr/bin/env X=1 zsh-5.9 -e -c"},
		{"busybox sh", false, "busybox sh -e -c"},
		{"nice -n 5 bash", false, "nice -n 5 bash -e -c"},
		{"sudo -u etl bash", false, "sudo -u etl bash -e -c"},
		{"timeout 60 node", false, "timeout 60 node -e"},
		{"bash -u", true, "bash -u -c"},
		{"bash -ec", true, "bash -e -c"},
		{"fish", false, "fish -c"},
		{"python3.12 -u -c", false, "python3.12 -u -c"},
		{"node", false, "node -e"},
		{"perl -E", true, "perl -E"},
		{"pwsh -NoProfile -command", true, "pwsh -NoProfile -command"},
	} {
		s := newShell(dag.Shell{Words: strings.Fields(test.written), Exact: test.exact})
		if got := strings.Join(s.words, " ") + " " + s.commandFlag; got != test.want {
			t.Errorf("%q (exact: %t) is called as %q, want %q", test.written, test.exact, got, test.want)
		}
	}
}

func TestArgsOnlyFollowAProgram(t *testing.T) {
	for command, refused := range map[string]bool{
		"echo\n":                 false,
		"cd x && make >log":      false,
		"# note\necho '#;' a#b":  false,
		`find . -exec rm {} \;`:  false,
		"print ${(U)only_zsh} (": false,
		"echo;":                  true,
		"echo año &":             true,
		"true &&\n":              true,
		"echo |":                 true,
		"X=1":                    true,
		"echo # note":            true,
		"echo\n# note":           true,
	} {
		if _, err := withParameters(command); (err != nil) != refused {
			t.Errorf("%q: got %v", command, err)
		}
	}
}

func TestWhichInterpretersReadVariables(t *testing.T) {
	for line, want := range map[string]bool{
		"#!/bin/sh":                            true,
		"#! /bin/bash -eu ":                    true,
		"#!/usr/bin/env -S bash -euo pipefail": true,
		"#!/usr/bin/env -S -u CDPATH bash":     true,
		"#!/usr/bin/perl5.36 -w":               true,
		"#!/usr/bin/env php8.2":                true,
		"#!/usr/bin/env pwsh":                  true,
		"#!/usr/bin/env python3":               false,
		"#!/opt/bash/bin/python":               false,
		"#!/usr/bin/env -S uv run --script":    false,
		"#!/usr/bin/env":                       false,
	} {
		if got := readsVariables(languageOf(interpreter(line + "\nbody"))); got != want {
			t.Errorf("%q: got %t", line, got)
		}
	}
}
