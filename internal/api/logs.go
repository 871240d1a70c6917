package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"

	"dag_engine/internal/auth"
	"dag_engine/internal/client"
	"dag_engine/internal/run"
	"dag_engine/internal/store"
)

func (a *API) logRoutes() []route {
	const by = `With "number", {step} is the step's number rather than its name or id.`
	return []route{
		raw[none, string](http.MethodGet, "/api/runs/{id}/steps/{step}/logs", auth.Read,
			"Read a log, byte for byte. X-Log-Offset and X-Log-Size say where the answer begins, and how long the log was", a.readLog,
		).with(map[string]string{
			"by":      by,
			"stream":  "stdout, the default, or stderr.",
			"attempt": "The attempt, from 1. The default is the latest.",
			"offset":  "The first byte. A negative one counts from the end.",
			"limit":   "The most bytes to send.",
			"tail":    "Only this many of the last lines.",
			"follow":  "Go on sending until the attempt ends.",
		}),
		get("/api/runs/{id}/steps/{step}/attempts", auth.Read, "List a step's ended attempts", a.listAttempts).with(map[string]string{"by": by}),
	}
}

// step finds the request's run and step. A handler is on_exit, on_failure and so on.
func (a *API) step(r *http.Request, p *parameters) (id string, number int, progress store.Progress, err error) {
	name, byNumber := r.PathValue("step"), p.choice("by", "name", "number") == "number"
	if id, err = a.runID(r); err != nil || p.err != nil {
		return "", 0, progress, cmp.Or(p.err, err)
	}
	if !byNumber {
		number, err = a.store.StepNumber(r.Context(), id, name)
	} else if number, err = strconv.Atoi(name); err != nil {
		err = store.ErrNoStep
	}
	if err == nil {
		progress, err = a.store.Progress(r.Context(), id, number)
	}
	if errors.Is(err, store.ErrNoStep) {
		err = fmt.Errorf("%w: run %s has no %q", err, client.ShortID(id), name)
	}
	return id, number, progress, err
}

func (a *API) listAttempts(r *http.Request) (list client.AttemptList, err error) {
	id, number, _, err := a.step(r, parametersOf(r))
	if err == nil {
		list.Attempts, err = a.store.Attempts(r.Context(), id, number)
	}
	return list, err
}

func (a *API) readLog(w http.ResponseWriter, r *http.Request) error {
	p := parametersOf(r)
	stream, attempt := p.choice("stream", string(client.Stdout), string(client.Stderr)), p.number("attempt", 0, 1, math.MaxInt32)
	offset, limit := p.number("offset", 0, -1<<62, 1<<62), p.number("limit", 1<<62, 0, 1<<62)
	tail, follow := p.number("tail", -1, 0, math.MaxInt32), p.flag("follow")
	id, number, progress, err := a.step(r, p)
	if err != nil {
		return err
	} else if int(attempt) > max(progress.Attempts, 1) {
		return fail(http.StatusNotFound, "attempt_not_found", "the step has had %d attempts", progress.Attempts)
	}
	log := store.LogID{Run: id, Step: number, Attempt: cmp.Or(int(attempt), progress.Attempts, 1), Stream: cmp.Or(client.Stream(stream), client.Stdout)}
	view, err := a.store.ViewLog(r.Context(), log)
	if err != nil {
		return err
	}
	defer view.Close()
	if offset < 0 {
		offset = max(0, view.Size()+offset)
	}
	if tail >= 0 {
		last, err := view.Tail(int(tail))
		if offset = max(offset, last); err != nil {
			return err
		}
	}
	header := w.Header()
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Accel-Buffering", "no")
	header.Set("X-Log-Offset", strconv.FormatInt(offset, 10))
	header.Set("X-Log-Size", strconv.FormatInt(view.Size(), 10))

	sent, err := io.Copy(patient{w}, io.NewSectionReader(view, offset, min(limit, max(0, view.Size()-offset))))
	if err == nil && follow {
		err = a.followLog(r.Context(), w, log, offset+sent, limit-sent)
	}
	if err != nil {
		panic(http.ErrAbortHandler) // so that the client cannot take a part for the whole
	}
	return nil
}

func (a *API) followLog(ctx context.Context, w http.ResponseWriter, id store.LogID, offset, limit int64) error {
	changed, forget := a.feed.watch(id.Run)
	defer forget()
	for limit > 0 {
		// First, so that all of an attempt that has ended is read after.
		progress, err := a.store.Progress(ctx, id.Run, id.Step)
		if err != nil {
			return err
		}
		log, err := a.store.OpenLog(ctx, id, offset)
		if err != nil {
			return err
		}
		sent, err := io.Copy(patient{w}, io.LimitReader(log, limit))
		offset, limit = offset+sent, limit-sent
		over := progress.Over || progress.Attempts > id.Attempt || progress.Attempts == id.Attempt && progress.Status != run.Running
		if err = errors.Join(err, log.Close(), http.NewResponseController(w).Flush()); err != nil || over {
			allowWrite(w)
			return err
		}
		select {
		case <-changed:
			allowWrite(w)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// patient gives a client a fresh deadline for each piece, so a long answer may take long but not stall.
type patient struct{ w http.ResponseWriter }

func (p patient) Write(piece []byte) (int, error) {
	allowWrite(p.w)
	return p.w.Write(piece)
}
