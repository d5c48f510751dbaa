package ops

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/remote"
	"github.com/spawn/spawn/internal/turn"
)

// verb is a method as another host is asked for it.
type verb struct {
	name string
	// judgesCaller means that the outcome depends on who calls, so the host is told, and a person gets a terminal there.
	judgesCaller bool
	// logged means that the host's journal names the caller.
	logged bool
	// grace is how long the verb may rightly go on after its deadline.
	grace time.Duration
}

var (
	answerVerb    = verb{name: "answer", judgesCaller: true, logged: true}
	approveVerb   = verb{name: "approve", judgesCaller: true}
	attachVerb    = verb{name: "attach", judgesCaller: true}
	doctorVerb    = verb{name: "doctor"}
	dryRunVerb    = verb{name: "dry-run", judgesCaller: true}
	examineVerb   = verb{name: "examine"}
	initVerb      = verb{name: "init"}
	installVerb   = verb{name: "install", judgesCaller: true}
	launchVerb    = verb{name: "launch", judgesCaller: true, logged: true}
	listVerb      = verb{name: "list"}
	logVerb       = verb{name: "log"}
	providersVerb = verb{name: "providers"}
	queueVerb     = verb{name: "queue", logged: true}
	readVerb      = verb{name: "read"}
	removeVerb    = verb{name: "remove", logged: true}
	restartVerb   = verb{name: "restart", judgesCaller: true, logged: true}
	restoreVerb   = verb{name: "restore", judgesCaller: true, logged: true}
	reviewVerb    = verb{name: "review", judgesCaller: true}
	revokeVerb    = verb{name: "revoke"}
	runVerb       = verb{name: "run", judgesCaller: true, logged: true, grace: runGrace}
	sendVerb      = verb{name: "send", logged: true, grace: turn.PasteGrace}
	stopVerb      = verb{name: "stop", logged: true}
	uninstallVerb = verb{name: "uninstall"}
	unitsVerb     = verb{name: "units"}
	usageVerb     = verb{name: "usage"}
	waitVerb      = verb{name: "wait"}
)

// elsewhere reports that a request is for another host. One that has come from another host has arrived, and is never passed on.
func elsewhere(c caller.Caller, host string) bool { return host != "" && c.Origin.Host == "" }

func newSession[Request any](ctx context.Context, o *Ops, c caller.Caller, host string, v verb, req Request) remote.Session {
	envelope := remote.Envelope{Origin: caller.Origin{Host: host}, Verb: v.name, Request: remote.Pack(req)}
	session := remote.Session{Env: c.Env, Paths: o.paths, Envelope: envelope}
	if v.logged {
		session.Envelope.Origin.By = o.by(ctx, c)
	}
	if v.judgesCaller {
		who := o.identify(ctx, c)
		session.Envelope.Origin.Agent = who.asks()
		if whyNotPerson(ctx, c, who) == "" {
			session.Terminal = remote.Vouching
		}
	}
	return session
}

// onTerminal lends a person's terminal to the far side.
func (s RemoteSession) onTerminal(c caller.Caller) RemoteSession {
	if s.Terminal == remote.Vouching && c.Terminal.Output {
		s.Terminal, s.ReadsStdin = remote.Interactive, true
	}
	return s
}

// forward has another host carry out a request. The host gets the deadline, and a moment more to say where things stood.
func forward[Result, Request any](ctx context.Context, o *Ops, c caller.Caller, host string, v verb, req Request) (Result, error) {
	const travel = 200 * time.Millisecond
	session := newSession(ctx, o, c, host, v, req)
	if at, limited := ctx.Deadline(); limited {
		session.Envelope.Timeout = max(time.Until(at), 1)
	}
	ctx, cancel := deadline.Extend(ctx, v.grace+deadline.Overtime+travel)
	defer cancel()
	result, err := remote.Call[Result](ctx, session)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fault.New(fault.Timeout, "timed out, and %s has not answered", host)
	}
	return result, err
}

// Serve is the far side of forward. It writes the reply, and returns the verb's error.
func (o *Ops) Serve(ctx context.Context, c caller.Caller, e remote.Envelope, stdout io.Writer) error {
	handle, known := map[string]handler{
		answerVerb.name: handlerOf(o.Answer), approveVerb.name: handlerOf(o.Approve), doctorVerb.name: handlerOf(o.Doctor),
		dryRunVerb.name: handlerOf(o.DryRun), initVerb.name: handlerOf(o.Init), installVerb.name: handlerOf(o.Install),
		launchVerb.name: handlerOf(o.Launch), listVerb.name: handlerOf(o.List), providersVerb.name: handlerOf(o.Providers),
		readVerb.name: handlerOf(o.Read), removeVerb.name: handlerOf(o.Remove), restartVerb.name: handlerOf(o.Restart),
		restoreVerb.name: handlerOf(o.Restore), reviewVerb.name: handlerOf(o.ReviewCell), revokeVerb.name: handlerOf(o.Revoke),
		sendVerb.name: handlerOf(o.Send), stopVerb.name: handlerOf(o.Stop), uninstallVerb.name: handlerOf(o.Uninstall),
		unitsVerb.name: handlerOf(o.Units), waitVerb.name: handlerOf(o.Wait), examineVerb.name: handlerOf(o.examine),
		logVerb.name: handlerOf(o.Log), usageVerb.name: handlerOf(o.Usage), queueVerb.name: handlerOf(o.Queue), runVerb.name: handlerOf(o.Run),
	}[e.Verb]
	if !known {
		return remote.ErrOtherVersion
	}
	if e.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, e.Timeout)
		defer cancel()
	}
	return handle(ctx, c, e.Request, stdout)
}

type handler func(ctx context.Context, c caller.Caller, request []byte, stdout io.Writer) error

func handlerOf[Request, Result any](method func(context.Context, caller.Caller, Request) (Result, error)) handler {
	return func(ctx context.Context, c caller.Caller, packed []byte, stdout io.Writer) error {
		return remote.Reply(ctx, stdout, func(ctx context.Context) (result Result, err error) {
			req, err := remote.Unpack[Request](packed)
			if err != nil {
				return result, err
			}
			return method(ctx, c, req)
		})
	}
}

// Foreground is a request from another host that may end on the terminal, and so is for a command to show. It has one of the two.
type Foreground struct {
	Launch *LaunchRequest
	Attach *AttachRequest
}

// OpenForeground is the far side of a [RemoteSession].
func OpenForeground(e remote.Envelope) (f Foreground, err error) {
	switch e.Verb {
	case launchVerb.name:
		f.Launch, err = remote.Unpack[*LaunchRequest](e.Request)
	case attachVerb.name:
		f.Attach, err = remote.Unpack[*AttachRequest](e.Request)
	default:
		err = remote.ErrOtherVersion
	}
	return f, err
}
