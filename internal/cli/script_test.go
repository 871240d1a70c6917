package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"dag_engine/internal/cli"
	"dag_engine/internal/executor"
	"dag_engine/internal/testbin"
)

func TestMain(m *testing.M) {
	executor.RunIfWatcher()
	testscript.Main(m, map[string]func(){
		"dag_engine": func() { os.Exit(cli.Main(os.Args[1:])) },
	})
}

// TestScripts runs the files in testdata. Besides testscript's own commands they have:
//
//	status CODE COMMAND...   run a command that must exit with CODE
//	start NAME COMMAND...    start a command in the background
//	await NAME PATTERN       wait until it has printed this
//	signal NAME SIGNAL       send it a signal, such as INT
//	finish NAME CODE         wait until it exits, which must be with CODE
//	json PATH VALUE          stdout is one JSON document, with VALUE at a PATH such as runs.0.id
//	save VARIABLE PATH       keep that value
//	scrub                    in the output, write durations as TIME and run ids as ID
func TestScripts(t *testing.T) {
	testbin.PassOnHangUps()
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[processesKey{}] = map[string]*process{}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": command(func(ts *testscript.TestScript, args []string) { finish(ts, start(ts, args[1:]), args[0]) }),
			"start":  command(func(ts *testscript.TestScript, args []string) { processes(ts)[args[0]] = start(ts, args[1:]) }),
			"await":  command(func(ts *testscript.TestScript, args []string) { ts.Check(processes(ts)[args[0]].await(args[1])) }),
			"signal": command(sendSignal),
			"finish": command(func(ts *testscript.TestScript, args []string) { finish(ts, processes(ts)[args[0]], args[1]) }),
			"json":   command(checkJSON),
			"save":   command(func(ts *testscript.TestScript, args []string) { ts.Setenv(args[0], lookUp(ts, args[1])) }),
			"scrub":  command(scrub),
		},
	})
}

func command(do func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		do(ts, args)
	}
}

type processesKey struct{}

func processes(ts *testscript.TestScript) map[string]*process {
	return ts.Value(processesKey{}).(map[string]*process)
}

func start(ts *testscript.TestScript, args []string) *process {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "GORACE", "GOCOVERDIR", "TOKEN", "DAG_ENGINE_CONFIG", "DAG_ENGINE_DB", "DAG_ENGINE_DAGS_DIR"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	p := newProcess(cmd)
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	ts.Check(p.start())
	ts.Defer(p.kill)
	return p
}

func finish(ts *testscript.TestScript, p *process, want string) {
	code, err := p.wait()
	fmt.Fprint(ts.Stdout(), p.stdout.String())
	fmt.Fprint(ts.Stderr(), p.stderr.String())
	ts.Check(err)
	if strconv.Itoa(code) != want {
		ts.Fatalf("exit code %d, want %s", code, want)
	}
}

func sendSignal(ts *testscript.TestScript, args []string) {
	p, signal := processes(ts)[args[0]], unix.SignalNum("SIG"+args[1])
	ts.Check(p.cmd.Process.Signal(signal))
	if signal == syscall.SIGTSTP {
		ts.Check(p.awaitStop())
	}
}

func checkJSON(ts *testscript.TestScript, args []string) {
	if got, want := lookUp(ts, args[0]), args[1]; got != want {
		ts.Fatalf("%s is %s, want %s", args[0], got, want)
	}
}

// lookUp returns a string as it is, and any other value as JSON.
func lookUp(ts *testscript.TestScript, path string) string {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for key := range strings.SplitSeq(path, ".") {
		found := false
		switch parent := value.(type) {
		case map[string]any:
			value, found = parent[key]
		case []any:
			if i, err := strconv.Atoi(key); err == nil && i < len(parent) {
				value, found = parent[i], true
			}
		}
		if !found {
			ts.Fatalf("the document has no %s", path)
		}
	}
	if text, ok := value.(string); ok {
		return text
	}
	encoded, err := json.Marshal(value)
	ts.Check(err)
	return string(encoded)
}

func scrub(ts *testscript.TestScript, _ []string) {
	steady := func(text string) string {
		text = regexp.MustCompile(`after [\d.]+m?s`).ReplaceAllString(text, "after TIME")
		return regexp.MustCompile(`run [\da-f]{8}`).ReplaceAllString(text, "run ID")
	}
	stdout, stderr := steady(ts.ReadFile("stdout")), steady(ts.ReadFile("stderr"))
	fmt.Fprint(ts.Stdout(), stdout)
	fmt.Fprint(ts.Stderr(), stderr)
}
