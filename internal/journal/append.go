package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"
)

// Journal is a folder with a file of JSON lines for each hour, in UTC. An event goes in the file of the hour
// in which it is written, so a reader need open none that is older than the events that it wants.
type Journal struct{ Dir string }

// Retention is how long events are kept.
const Retention = 30 * 24 * time.Hour

// Encode returns events as the lines that Append takes.
func Encode(events []Event) []byte {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, event := range events {
		_ = encoder.Encode(event) // it holds only plain values
	}
	return lines.Bytes()
}

// Append adds lines in one write, which needs no lock. They start with a newline of their own, so that a line which was torn before them stays apart.
func (j Journal) Append(lines []byte) error {
	now := time.Now()
	file, err := os.OpenFile(j.file(now), os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = j.beginHour(now)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(append([]byte{'\n'}, lines...))
	return errors.Join(err, file.Close())
}

// beginHour makes an hour's file. That is rare enough to be the time to delete those that have been kept for long enough.
func (j Journal) beginHour(now time.Time) (*os.File, error) {
	hours, err := j.hours(time.Time{})
	for _, hour := range hours {
		if hour.endsBefore(now.Add(-Retention)) {
			_ = os.Remove(j.path(hour)) // the next hour tries again
		}
	}
	if err == nil && len(hours) == 0 {
		err = os.MkdirAll(j.Dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	return os.OpenFile(j.file(now), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

// AppendMissing is Append for lines that a writer which began at this time may have added already, in whole or in part.
func (j Journal) AppendMissing(lines []byte, since time.Time) error {
	var written []byte
	for _, at := range []time.Time{since, since.Add(time.Hour)} {
		data, err := os.ReadFile(j.file(at))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		written = append(append(written, data...), '\n') // a line that lacks only that is read
	}
	var missing []byte
	for line := range bytes.Lines(lines) {
		if !bytes.Contains(written, line) {
			missing = append(missing, line...)
		}
	}
	if missing == nil {
		return nil
	}
	return j.Append(missing)
}
