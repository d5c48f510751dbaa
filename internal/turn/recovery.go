package turn

import (
	"time"

	"github.com/spawn/spawn/membrane"
)

// doubtTime is how long an agent must be idle before keys that were on their way count as having arrived, or as lost.
const doubtTime = 3 * time.Second

// recovering settles a prompt whose delivery was cut short, somewhere between the moment before its paste and its proof.
type recovering struct {
	parcel parcel

	idle    stopwatch
	cleared bool
}

func (recovering) stage() stage { return inDoubt }

func (r recovering) step(s sight, now time.Time) (phase, keys, error) {
	provable := s.traits.Reads && !r.parcel.Command
	ours := s.draftIs(r.parcel.text)
	r.idle = r.idle.next(true, now)
	switch {
	case s.written:
		return finished{result: Submitted}, keys{}, nil
	case s.unreachable != nil, !s.traits.Loaded:
		return r, keys{}, errNotNow
	case s.State == membrane.Working && !provable && !ours:
		return finished{result: Submitted, seen: true}, keys{}, nil
	case s.State != membrane.Idle && s.State != membrane.Unknown:
		return r, keys{}, errNotNow
	case r.cleared && !ours:
		return finished{}, keys{}, nil
	case !r.idle.reached(doubtTime, now):
		return r, keys{}, nil
	case !r.cleared && s.canClear(r.parcel.text):
		// It may be only a part, so it is typed again.
		return recovering{parcel: r.parcel, cleared: true}, keys{clear: true}, nil
	case ours && s.State == membrane.Idle && !r.cleared && r.parcel.Withdrawn == "":
		return awaitingEcho{parcel: r.parcel, before: s}, keys{}, nil
	}
	return finished{doubt: !provable && !ours}, keys{}, nil
}
