package state

import "github.com/spawn/spawn/internal/record"

// observeProcess works out whether the caller can see the run's process at all, and then whether it is there.
func (l Looker) observeProcess(r *record.Record) ProcessEvidence {
	presence := r.Run.Process.Observe(r.Run.Namespace)
	evidence := ProcessEvidence{Alive: presence.Alive, Suspended: presence.Suspended, Age: presence.Age}
	switch {
	case presence.Hidden != "":
		evidence.Blind = "cannot see it from here: " + presence.Hidden
	case presence.OtherBoot && l.Store.LifelineHeld(r.Name):
		evidence.Blind = "cannot see it from here: it runs on another machine that shares this state folder"
	case presence.OtherNamespace && l.mayLiveElsewhere(r):
		evidence.Blind = "cannot see it from this sandbox or container, which has process ids or a clock of its own"
	default:
		evidence.Rebooted = presence.OtherBoot || presence.OtherNamespace
	}
	return evidence
}

// mayLiveElsewhere tells a sandbox beside a live agent from a container that has been started again.
func (l Looker) mayLiveElsewhere(r *record.Record) bool {
	if l.Store.LifelineHeld(r.Name) {
		return true
	}
	if r.Run.Pane != nil {
		return !r.Run.Pane.Server.Deserted()
	}
	return r.Run.Namespace == 0 // the first release held no lifeline
}

func (p ProcessEvidence) visible() bool { return p.Blind == "" && !p.Rebooted }

func (l Looker) withLeftStatus(p ProcessEvidence, r *record.Record) ProcessEvidence {
	status := l.Store.LeftStatus(r)
	p.LeftStatus, p.SessionClosed = status.ExitCode, status.Closed
	return p
}
