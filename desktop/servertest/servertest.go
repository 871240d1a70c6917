// Package servertest runs a real server for the desktop client's tests.
package servertest

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"dag_engine/internal/client"
	"dag_engine/internal/testbin"
)

// Patience is how long a test waits for anything.
const Patience = time.Minute

// Server is a dag_engine server in a folder of its own.
type Server struct {
	*client.Client

	t         *testing.T
	dir, port string
	flags     []string
	process   *exec.Cmd
}

// New starts a server with the example registry and these DAGs, given as name and body.
func New(t *testing.T, dags map[string]string, flags ...string) *Server {
	s := &Server{t: t, dir: t.TempDir(), port: "0", flags: flags}
	s.check(os.Mkdir(filepath.Join(s.dir, "dags"), 0o700))
	for name, body := range dags {
		s.WriteDAG(name, body)
	}
	s.check(os.CopyFS(filepath.Join(s.dir, "registry"), os.DirFS("../../examples/registry")))
	s.check(s.command("fn", "index").Run())
	s.Start()
	t.Cleanup(s.Stop)
	return s
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) command(args ...string) *exec.Cmd {
	cmd := exec.Command(testbin.Path(s.t), args...)
	cmd.Dir = s.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "FN_REGISTRY_ROOT=" + filepath.Join(s.dir, "registry")}
	return cmd
}

// Path is that of a file in the server's folder, where steps run.
func (s *Server) Path(name string) string { return filepath.Join(s.dir, name) }

// WriteDAG makes or replaces a DAG's file.
func (s *Server) WriteDAG(name, body string) {
	s.check(os.WriteFile(s.Path("dags/"+name+".yaml"), []byte("name: "+name+"\n"+body), 0o600))
}

// Start starts the server, on the port that it had before if it has been stopped.
func (s *Server) Start() {
	log, err := os.Create(s.Path("server.log"))
	s.check(err)
	defer log.Close()
	s.process = s.command(append([]string{"server", "--dags-dir", "dags", "--drain", "1s", "--port", s.port}, s.flags...)...)
	s.process.Stdout, s.process.Stderr = log, log
	s.check(s.process.Start())
	listening := regexp.MustCompile(`listening on (\S+),`)
	for deadline := time.Now().Add(Patience); ; time.Sleep(10 * time.Millisecond) {
		text, _ := os.ReadFile(log.Name())
		if match := listening.FindSubmatch(text); match != nil {
			address, err := url.Parse(string(match[1]))
			s.check(err)
			s.port = address.Port()
			s.Client, err = client.New(address.String(), "")
			s.check(err)
			return
		} else if time.Now().After(deadline) {
			s.t.Fatalf("the server does not listen:\n%s", text)
		}
	}
}

// Stop ends the server and its runner, as Ctrl-C does.
func (s *Server) Stop() {
	if s.process.ProcessState == nil {
		_ = s.process.Process.Signal(syscall.SIGINT)
		_ = s.process.Wait() // An interrupt is no failure.
	}
}
