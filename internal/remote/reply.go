package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/notes"
)

// A reply is lines of JSON on stdout: each note behind a frame, and last the result, or with an exit code other than 0 a failure.
// A login script may print before any of them.

// failure is an error, with the result of whatever part of the request worked.
type failure[Result any] struct {
	Error  *fault.Error `json:"error"`
	Result Result       `json:"result"`
}

// Reply is the far side of [Call]. It returns serve's error once that has been sent.
func Reply[Result any](ctx context.Context, stdout io.Writer, serve func(context.Context) (Result, error)) error {
	var writing sync.Mutex
	ctx = notes.Listen(ctx, func(note string) {
		quoted, _ := json.Marshal(note)
		writing.Lock()
		defer writing.Unlock()
		_, _ = fmt.Fprintf(stdout, "%s%s\n", frame, quoted) // a caller that has gone needs no notes
	})
	result, err := serve(ctx)
	_, _ = fmt.Fprintln(stdout) // a login script may have left a line open
	if err != nil {
		return errors.Join(err, json.NewEncoder(stdout).Encode(failure[Result]{fault.Of(err), result}))
	}
	return json.NewEncoder(stdout).Encode(result)
}

// Call makes a request of a host, passes on its notes as they come, and returns its result and error.
func Call[Result any](ctx context.Context, s Session) (result Result, err error) {
	var last string
	stdout := func(line string) error {
		var note string
		if _, quoted, framed := strings.Cut(line, frame); framed && json.Unmarshal([]byte(quoted), &note) == nil {
			notes.Tell(ctx, note)
		} else if strings.TrimSpace(line) != "" {
			last = line
		}
		return nil
	}
	code, err := s.call(ctx, stdout)
	if err != nil {
		return result, err
	}
	var failed failure[Result]
	switch {
	case code == 0 && json.Unmarshal([]byte(last), &result) == nil:
		return result, nil
	case code != 0 && json.Unmarshal([]byte(last), &failed) == nil && failed.Error != nil:
		return failed.Result, failed.Error
	}
	return failed.Result, s.unreachable(ErrOtherVersion.Error())
}
