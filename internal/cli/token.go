package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"dag_engine/internal/auth"
	"dag_engine/internal/cli/view"
	"dag_engine/internal/client"
	"dag_engine/internal/store"
)

func (a *app) tokenCommand() *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "List the tokens", Args: takes(0, 0), RunE: a.withTokens(false, a.listTokens)}
	a.addJSONFlag(list)
	revoke := &cobra.Command{
		Use: "revoke NAME", Short: "Delete a token, and sign out whoever used it", Args: takes(1, 1),
		RunE: a.withTokens(false, func(ctx context.Context, tokens auth.Tokens, args []string) error {
			if err := tokens.Revoke(ctx, userName(), args[0]); err != nil {
				return misuse(err)
			}
			return a.print("Revoked " + args[0] + ".\n")
		}),
	}
	cmd := &cobra.Command{Use: "token", Short: "Create, list and revoke the server's tokens", Args: takes(0, 0), RunE: showHelp}
	cmd.AddCommand(a.createTokenCommand(), list, revoke)
	return cmd
}

func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }

func (a *app) createTokenCommand() *cobra.Command {
	var role, dagName string
	cmd := &cobra.Command{
		Use:   "create NAME --role ROLE",
		Short: "Print a new token, of which only the hash is kept",
		Example: `  dag_engine token create dashboard --role viewer
  dag_engine token create webhook --dag deploy`,
		Args: takes(1, 1),
	}
	create := a.withTokens(true, func(ctx context.Context, tokens auth.Tokens, args []string) error {
		token, err := tokens.Create(ctx, userName(), args[0], auth.Role(role), dagName)
		if err != nil {
			return misuse(err)
		}
		return a.report(token, func(view.Style) string { return token.Secret + "\n" })
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if role == "" && dagName != "" {
			role = string(auth.Trigger)
		}
		if err := auth.CheckToken(args[0], auth.Role(role), dagName); err != nil {
			return err
		}
		return create(cmd, args)
	}
	addChoiceFlag(cmd, &role, "role", "what the token may do", auth.Identify.Holders()...)
	cmd.Flags().StringVar(&dagName, "dag", "", "let the token do nothing but start the DAG with this `name`")
	a.addJSONFlag(cmd)
	return cmd
}

// withTokens opens the database that a server started here would use.
func (a *app) withTokens(create bool, do func(context.Context, auth.Tokens, []string) error) func(*cobra.Command, []string) error {
	return a.onDatabase(func(ctx context.Context, args []string) error {
		st, err := a.open(ctx, a.config.ProjectDatabase(), create)
		if errors.Is(err, store.ErrNoDatabase) {
			return misuse(err)
		} else if err != nil {
			return err
		}
		defer st.Close()
		return do(ctx, auth.Tokens{DB: st.DB}, args)
	})
}

func (a *app) listTokens(ctx context.Context, tokens auth.Tokens, _ []string) error {
	list, err := tokens.List(ctx)
	if err != nil {
		return err
	}
	return a.report(map[string][]client.Token{"tokens": list}, func(st view.Style) string { return st.Tokens(list) })
}

// userName is how the record knows whoever runs this command.
func userName() string { return auth.UserName(os.Getuid()) }
