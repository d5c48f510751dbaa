package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/membrane"
)

// Row is an agent in the list that one host sends another. It has an age, since their clocks may differ.
type Row struct {
	agent.Status
	Age time.Duration `json:"age"`
}

// Rows prepares a list for sending.
func Rows(statuses []agent.Status) []Row {
	rows := make([]Row, len(statuses))
	for i, status := range statuses {
		if rows[i].Status = status; !status.Started.IsZero() {
			rows[i].Age = time.Since(status.Started)
		}
	}
	return rows
}

// capped refuses to hold more than a host could have good reason to send.
type capped struct{ data bytes.Buffer }

func (c *capped) Write(data []byte) (int, error) {
	if c.data.Len()+len(data) > 32<<20 {
		return 0, errors.New("the answer is too long")
	}
	return c.data.Write(data)
}

// Output runs a command on a host, and returns its stdout and exit code.
func Output(ctx context.Context, p paths.Paths, host string, args ...string) ([]byte, int, error) {
	var out capped
	code, err := Run(ctx, p, Call{Host: host, Args: args, Stdout: &out, Stderr: io.Discard})
	return out.data.Bytes(), code, err
}

// List returns a host's agents. Whatever it says, they are marked as its own, and are plain text.
func List(ctx context.Context, p paths.Paths, host string) ([]agent.Status, error) {
	out, code, err := Output(ctx, p, host, "ls", "--json")
	if err != nil {
		return nil, err
	}
	// A login script may have printed before spawn did.
	out = bytes.TrimSpace(out)
	out = out[bytes.LastIndexByte(out, '\n')+1:]
	var failure struct{ Error struct{ Message string } }
	if code != 0 && json.Unmarshal(out, &failure) == nil && failure.Error.Message != "" {
		return nil, fault.New(fault.Unreachable, "%s: %s", host, plain.Line(failure.Error.Message))
	}
	var rows []Row
	if code != 0 || json.Unmarshal(out, &rows) != nil {
		return nil, fault.New(fault.Unreachable, "%s: %v", host, ErrOtherVersion)
	}
	statuses := make([]agent.Status, 0, len(rows))
	for _, row := range rows {
		s := row.Status
		if cell.CheckName(s.Name) != nil {
			return nil, fault.New(fault.Unreachable, "%s: it listed %.40q, which is not a name", host, s.Name)
		}
		if !slices.Contains(membrane.States, s.State) {
			s.State = membrane.Unknown
		}
		s.Provider, s.Detail, s.Dir, s.Conversation = plain.Line(s.Provider), plain.Line(s.Detail), plain.Text(s.Dir), plain.Line(s.Conversation)
		if s.Host, s.Mode = host, membrane.Mode(plain.Line(string(s.Mode))); row.Age > 0 {
			s.Started = time.Now().Add(-row.Age)
		}
		statuses = append(statuses, s)
	}
	return statuses, nil
}
