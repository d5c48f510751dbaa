package record

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
)

const (
	counterName = "counter"
	writers     = 4
	// writerVar makes this test binary one of the writers to a state folder.
	writerVar = "SPAWN_TEST_WRITE_TO"
)

// storeWithCounter has one record, whose Run.Offset the tests count in.
func storeWithCounter(t *testing.T) Store {
	t.Helper()
	s := Store{Dir: t.TempDir()}
	data, err := encode(&Record{Name: counterName, Settings: cell.Settings{Provider: "p"}, Run: Run{Mark: "M"}})
	file := s.File(counterName)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, data, 0o600)); err != nil {
		t.Fatal(err)
	}
	return s
}

func increment(r *Record) error {
	r.Run.Offset++
	return nil
}

func incrementTimes(t *testing.T, s Store, times int) {
	for range times {
		if err := s.Update(t.Context(), counterName, increment); err != nil {
			t.Error(err)
			return
		}
	}
}

func expectCount(t *testing.T, s Store, want int64) {
	t.Helper()
	r, err := s.Load(counterName)
	if err != nil {
		t.Fatal(err)
	}
	if r.Run.Offset != want {
		t.Errorf("the count is %d, want %d", r.Run.Offset, want)
	}
}

func writeTogether(write func()) {
	var group sync.WaitGroup
	for range writers {
		group.Go(write)
	}
	group.Wait()
}

func TestGoroutinesLoseNoUpdate(t *testing.T) {
	const each = 200
	s := storeWithCounter(t)
	writeTogether(func() { incrementTimes(t, s, each) })
	expectCount(t, s, writers*each)
}

func TestProcessesLoseNoUpdate(t *testing.T) {
	const each = 100
	if dir := os.Getenv(writerVar); dir != "" {
		incrementTimes(t, Store{Dir: dir}, each)
		return
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	s := storeWithCounter(t)
	writeTogether(func() {
		writer := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
		writer.Env = []string{writerVar + "=" + s.Dir}
		if out, err := writer.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	})
	expectCount(t, s, writers*each)
}

func TestUpdateBehindAHeldLockTimesOutAtTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := storeWithCounter(t)
		unlock, err := s.lock(t.Context(), counterName, recordLock)
		if err != nil {
			t.Fatal(err)
		}
		defer unlock()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		err = s.Update(ctx, counterName, increment)
		if waited := time.Since(began); !fault.Is(err, fault.Timeout) || waited != time.Second {
			t.Errorf("got %v after %s, want a timeout after 1s", err, waited)
		}
		expectCount(t, s, 0)
	})
}

func TestChangeThatFailsSavesNothingAndFreesTheLock(t *testing.T) {
	s, refused := storeWithCounter(t), errors.New("refused")
	err := s.Update(t.Context(), counterName, func(r *Record) error {
		r.Run.Offset = 100
		return refused
	})
	if !errors.Is(err, refused) {
		t.Errorf("got %v, want the change's own error", err)
	}
	incrementTimes(t, s, 1)
	expectCount(t, s, 1)
}
