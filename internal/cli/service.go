package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dag_engine/internal/cli/view"
	"dag_engine/internal/db"
)

func (a *app) serviceCommand() *cobra.Command {
	var install, force bool
	cmd := &cobra.Command{
		Use:   "service",
		Short: "Print or install a systemd user unit for the server",
		Long: `Print or install a systemd user unit for the server.

The unit runs the server as it would run here: in this folder, with this PATH,
these settings and any of the server's flags. The scheduler is on.`,
		Example: "  dag_engine service --install --port 8091",
		Args:    takes(0, 0),
	}
	serverFlags := a.serverCommand().Flags()
	scheduler := serverFlags.Lookup("scheduler")
	scheduler.DefValue, scheduler.Changed = "true", true
	_ = scheduler.Value.Set("true")
	cmd.Flags().AddFlagSet(serverFlags)
	cmd.Flags().BoolVar(&install, "install", false, "write the unit to your systemd folder")
	cmd.Flags().BoolVar(&force, "force", false, "with --install, replace a unit that differs")
	cmd.RunE = a.configured(func(context.Context, []string) error {
		text, err := a.unitText(serverFlags)
		switch {
		case err != nil:
			return misuse(err)
		case install:
			return a.installUnit(text, force)
		default:
			return a.print(text)
		}
	})
	return cmd
}

func (a *app) unitText(serverFlags *pflag.FlagSet) (text string, err error) {
	u := unit{args: []string{"server"}}
	if u.dir, err = os.Getwd(); err != nil {
		return "", err
	}
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(u.dir, path)
	}
	if u.program, err = installedAs(); err != nil {
		return "", err
	}
	u.program = absolute(u.program)
	// A relative folder would be a step's own, and let any file in it stand for a command.
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool { return !filepath.IsAbs(folder) })
	u.path = cmp.Or(strings.Join(folders, ":"), "/usr/local/bin:/usr/bin:/bin")

	u.args = append(u.args, "--dags-dir", absolute(a.config.DagsDir))
	if database := a.config.ProjectDatabase(); !db.IsURL(database) {
		u.args = append(u.args, "--db", absolute(database))
	} else if cmp.Or(a.flags.DB, os.Getenv("DAG_ENGINE_DB")) != "" {
		return "", errors.New("other users can read a unit's command line; put the database URL under db: in the config file")
	}
	if a.config.File != "" {
		u.args = append(u.args, "--config", absolute(a.config.File))
	}
	serverFlags.VisitAll(func(flag *pflag.Flag) {
		switch value := flag.Value.String(); {
		case !flag.Changed:
		case flag.Value.Type() == "bool" && value == "true":
			u.args = append(u.args, "--"+flag.Name)
		case flag.Value.Type() == "bool":
			u.args = append(u.args, "--"+flag.Name+"="+value)
		case strings.HasPrefix(flag.Name, "tls-") && value != "":
			u.args = append(u.args, "--"+flag.Name, absolute(value))
		default:
			u.args = append(u.args, "--"+flag.Name, value)
		}
	})
	return u.text()
}

// installedAs prefers the path by which we were called: that may be a link that an upgrade moves.
func installedAs() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	called, _ := exec.LookPath(os.Args[0])
	link, _ := os.Stat(called)
	if file, _ := os.Stat(program); os.SameFile(link, file) {
		return called, nil
	}
	return program, nil
}

func (a *app) installUnit(text string, force bool) error {
	folder, err := os.UserConfigDir()
	if err != nil {
		return err
	}
	path := filepath.Join(folder, "systemd", "user", unitName)
	if old, err := os.ReadFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if err == nil && string(old) != text && !force {
		return misusef("%s exists and differs; add --force to replace it", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil { // systemd warns of a private one
		return err
	}
	return a.print("Wrote " + path + ".\n" + view.StyleFor(a.stdout).Hints(
		view.Hint{Purpose: "Load it", Words: []string{"systemctl", "--user", "daemon-reload"}},
		view.Hint{Purpose: "Enable it", Words: []string{"systemctl", "--user", "enable", unitName}},
		view.Hint{Purpose: "Start it", Words: []string{"systemctl", "--user", "restart", unitName}},
		view.Hint{Purpose: "Keep it up after logout", Words: []string{"loginctl", "enable-linger"}}))
}
