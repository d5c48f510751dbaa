package record

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"testing"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/property"
)

func TestFoldersAndArgumentsKeepEveryByte(t *testing.T) {
	property.Check(t, func(s property.Source) {
		saved := &Record{Version: Version, Name: "lab", Dir: s.Text(), Settings: cell.Settings{Provider: "p", Dir: s.Text(), Args: s.Texts()}}
		saved.Run.Mark, saved.Prior = "M", &Record{Dir: s.Text()}
		data, _ := encode(saved)
		if got, err := decode("lab", data); err != nil || !reflect.DeepEqual(got, saved) {
			t.Errorf("got %+v (%v), want %+v", got, err, saved)
		}
	})
}

// A record that a release has written must open, whole, in every later one.
func TestVersion1OpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/version1.json")
	r, decodeErr := decode("lab", stored)
	if err = errors.Join(err, decodeErr); err != nil {
		t.Fatal(err)
	}
	stored = bytes.Replace(stored, []byte(`"woke": "2027-01-02T03:04:06Z", `), nil, 1) // a timer of a run's first seconds
	var want bytes.Buffer
	got, err := encode(r)
	if err = errors.Join(err, json.Compact(&want, stored)); err != nil || !bytes.Equal(bytes.TrimSpace(got), want.Bytes()) {
		t.Errorf("it was written back as %s (%v)", got, err)
	}
}

func TestALateReportCannotTouchTheNextRun(t *testing.T) {
	store := Store{Dir: t.TempDir()}
	r := &Record{Name: "lab", Settings: cell.Settings{Provider: "p"}, Run: Run{Mark: "new"}}
	launch, err := store.Stage(t.Context(), r, ledger.Launch{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(launch.Commit(r.Run), launch.End(context.Background())); err != nil {
		t.Fatal(err)
	}
	for mark, want := range map[string]error{"new": nil, "old": ErrOtherRun} {
		if err := store.UpdateRun(t.Context(), "lab", mark, func(r *Record) { r.Follow("from-" + mark) }); !errors.Is(err, want) {
			t.Errorf("for the %s run: %v", mark, err)
		}
	}
	if r, err := store.Load("lab"); err != nil || r.Conversation.ID != "from-new" {
		t.Errorf("got %+v (%v)", r, err)
	}
}
