package launch

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/membrane"
)

// An agent's tool calls inherit the variables that its membrane set, and a launch from one of them must not pass those on,
// or the new agent would load its parent's hook. So each has a companion that says what the user's own value was.
const formerPrefix = "SPAWN_FORMER_"

// withVariables sets those of a Spec, for a named launch.
func (e environment) withVariables(variables []membrane.Variable, req membrane.Request) (environment, error) {
	for _, v := range variables {
		users := e.list.Get(v.Name)
		if v.Merge == membrane.MergeNever && users != "" && users != req.Fill(v.Value) {
			return e, fault.New(fault.Usage, "spawn needs %s for itself to follow a named agent, and cannot add to yours; launch with `env -u %[1]s spawn ...`", v.Name)
		}
		value, err := merge(v.Merge, users, req.Fill(v.Value))
		if err != nil {
			return e, fault.New(fault.Usage, "spawn has to add to %s, but %v", v.Name, err)
		}
		e = e.with(v.Name+"="+value, formerPrefix+v.Name+"="+digest(value)+users)
	}
	return e, nil
}

// withFormerVariables takes back what an earlier launch set, unless somebody has set it anew since.
func (e environment) withFormerVariables() environment {
	for _, companion := range e.list.Names([]string{formerPrefix + "*"}) {
		name := strings.TrimPrefix(companion, formerPrefix)
		current := e.list.Get(name)
		users, unchanged := strings.CutPrefix(e.list.Get(companion), digest(current))
		e = e.without(companion)
		switch {
		case !unchanged, current == "":
		case users == "":
			e = e.without(name)
		default:
			e.list = e.list.With(name + "=" + users)
		}
	}
	return e
}

func merge(how membrane.Merge, users, ours string) (string, error) {
	switch {
	case how == "", how == membrane.MergeNever, strings.TrimSpace(users) == "":
		return ours, nil
	case how == membrane.MergeWords:
		return users + " " + ours, nil
	case how == membrane.MergePaths:
		return users + string(os.PathListSeparator) + ours, nil
	}
	users = string(pretty.Spec([]byte(users))) // a config may have comments, and commas at the ends of lists
	if !gjson.Valid(users) {
		return "", errors.New("its value is not JSON")
	}
	if gjson.Parse(users).IsObject() != gjson.Parse(ours).IsObject() {
		return "", errors.New("its value is another kind of JSON than the CLI takes")
	}
	return mergeJSON(gjson.Parse(users), gjson.Parse(ours)), nil
}

// mergeJSON keeps the order of the user's keys, which can matter to a CLI.
func mergeJSON(users, ours gjson.Result) string {
	var parts []string
	switch {
	case !ours.Exists():
		return users.Raw
	case users.IsArray() && ours.IsArray():
		for _, element := range slices.Concat(users.Array(), ours.Array()) {
			parts = append(parts, element.Raw)
		}
		return "[" + strings.Join(parts, ",") + "]"
	case !users.IsObject() || !ours.IsObject():
		return ours.Raw
	}
	usersByKey, oursByKey := users.Map(), ours.Map()
	for key, value := range users.ForEach {
		parts = append(parts, key.Raw+":"+mergeJSON(value, oursByKey[key.Str]))
	}
	for key, value := range ours.ForEach {
		if !usersByKey[key.Str].Exists() {
			parts = append(parts, key.Raw+":"+value.Raw)
		}
	}
	return "{" + strings.Join(parts, ",") + "}"
}
