package plugin

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/spawn/spawn/membrane"
)

// withBase is a plugin as the host uses it: Base does whatever the plugin has no method for.
type withBase struct {
	own  bound
	base membrane.Base
}

func orBase[In, Out any](own, base func(In) (Out, error), in In) (Out, error) {
	out, err := own(in)
	if errors.Is(err, errors.ErrUnsupported) {
		return base(in)
	}
	return out, err
}

func (m withBase) Describe() membrane.Spec { return m.base.Spec }

func (m withBase) Plan(r membrane.Request) (membrane.Plan, error) {
	return orBase(m.ownPlan, m.base.Plan, r)
}

// ownPlan refuses an effort that the plugin would drop in silence.
func (m withBase) ownPlan(r membrane.Request) (membrane.Plan, error) {
	plan, err := m.own.Plan(r)
	switch spec := m.base.Spec; {
	case err != nil, r.Effort == "":
		return plan, err
	case m.own.client.revision == 0:
		return membrane.Plan{}, fmt.Errorf("%w: %s takes no effort, since its plugin %s was built for a spawn that had none", membrane.ErrSetting, spec.Name, m.own.client.path)
	case len(spec.Args.Effort) > 0:
		return plan, nil
	}
	// With no template for it, only a plan that differs shows that the plugin's code has read it.
	r.Effort = ""
	without, err := m.own.Plan(r)
	if err == nil && reflect.DeepEqual(plan, without) {
		return membrane.Plan{}, fmt.Errorf("%w: %s takes no effort", membrane.ErrSetting, m.base.Spec.Name)
	}
	return plan, err
}

func (m withBase) PreLaunch(s membrane.Situation) (membrane.Route, error) {
	return orBase(m.own.PreLaunch, m.base.PreLaunch, s)
}

func (m withBase) NewConversation(w membrane.Workspace) (string, error) {
	return orBase(m.own.NewConversation, m.base.NewConversation, w)
}

func (m withBase) Locate(c membrane.Conversation) (string, error) {
	return orBase(m.own.Locate, m.base.Locate, c)
}

func (m withBase) Observe(p membrane.Process) (membrane.Signal, error) {
	if m.own.client.Observes() {
		signal, err := m.own.Observe(p)
		if !errors.Is(err, errors.ErrUnsupported) {
			return signal, err
		}
		m.own.client.lacksObserve.Store(!slices.Contains(m.base.Spec.Can, membrane.CanObserve))
	}
	return m.base.Observe(p)
}

func (m withBase) Read(path string, from int64) (membrane.Page, error) {
	if m.base.Spec.Reads() && !m.own.client.lacksRead.Load() {
		page, err := m.own.Read(path, from)
		if !errors.Is(err, errors.ErrUnsupported) {
			return page, err
		}
		m.own.client.lacksRead.Store(!slices.Contains(m.base.Spec.Can, membrane.CanRead))
	}
	return m.base.Read(path, from)
}

func (m withBase) Trace(r membrane.Run) ([]membrane.Visit, error) {
	return orBase(m.own.Trace, m.base.Trace, r)
}

func (m withBase) Holders(c membrane.Conversation) ([]membrane.Holder, error) {
	return orBase(m.own.Holders, m.base.Holders, c)
}
