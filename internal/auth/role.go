// Package auth decides who a caller is and what they may do, and records what they did.
package auth

import (
	"context"
	"os/user"
	"slices"
	"strconv"
)

// Permission is what a route asks of its caller. Nobody has the zero value.
type Permission string

// The permissions.
const (
	// Public asks nothing, not even who the caller is.
	Public Permission = "public"
	// Identify is held by every role.
	Identify    Permission = "identify"
	Read        Permission = "read"
	Start       Permission = "start"
	SendLineage Permission = "send_lineage"
	Operate     Permission = "operate"
	Administer  Permission = "administer"
)

// Role is a set of permissions.
type Role string

// The roles.
const (
	// Trigger is for webhooks: it starts one DAG and sees nothing.
	Trigger Role = "trigger"
	// Lineage is for producers of events: it sends them and sees nothing.
	Lineage  Role = "lineage"
	Viewer   Role = "viewer"
	Operator Role = "operator"
	Admin    Role = "admin"
)

// Roles lists every role, weakest first.
func Roles() []Role { return []Role{Trigger, Lineage, Viewer, Operator, Admin} }

// Has reports whether the role holds a permission.
func (r Role) Has(p Permission) bool {
	switch p {
	case Public, Identify:
		return slices.Contains(Roles(), r)
	case Read:
		return r == Viewer || r == Operator || r == Admin
	case Start:
		return r == Trigger || r == Operator || r == Admin
	case SendLineage:
		return r == Lineage || r == Operator || r == Admin
	case Operate:
		return r == Operator || r == Admin
	case Administer:
		return r == Admin
	default:
		return false
	}
}

// Holders lists the roles that hold the permission.
func (p Permission) Holders() []string {
	var holders []string
	for _, role := range Roles() {
		if role.Has(p) {
			holders = append(holders, string(role))
		}
	}
	return holders
}

// The ways in which a caller can be known.
const (
	ViaToken  = "token"
	ViaCookie = "cookie"
	ViaLocal  = "local"
)

// Caller is whoever made a request.
type Caller struct {
	// Name is how the audit record knows them.
	Name string
	Role Role
	// DAG is the only one that a Trigger may start.
	DAG string
	Via string
}

// UserName is the Name of a user of this machine.
func UserName(uid int) string {
	id := strconv.Itoa(uid)
	if account, err := user.LookupId(id); err == nil {
		return "user:" + account.Username
	}
	return "user:" + id
}

type callerKey struct{}

// WithCaller returns a context from which CallerOf gives the caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns who made a request. On a Public route that is nobody, with no role.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}
