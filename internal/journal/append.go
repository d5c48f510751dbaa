package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Journal is a folder with a file of JSON lines for each hour, in UTC. An event goes in the file of the hour
// in which it is written, so a reader need open none that is older than the events that it wants.
type Journal struct{ Dir string }

const hourFormat = "2006-01-02T15"

func (j Journal) file(hour time.Time) string {
	return filepath.Join(j.Dir, hour.UTC().Format(hourFormat)+".jsonl")
}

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
	open := func() (*os.File, error) {
		return os.OpenFile(j.file(time.Now()), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	}
	file, err := open()
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(j.Dir, 0o700); err == nil {
			file, err = open()
		}
	}
	if err != nil {
		return err
	}
	_, err = file.Write(append([]byte{'\n'}, lines...))
	return errors.Join(err, file.Close())
}

// AppendMissing is Append for lines that a writer which began at this time may have added already, in whole or in part.
func (j Journal) AppendMissing(lines []byte, since time.Time) error {
	var written []byte
	for _, hour := range []time.Time{since, since.Add(time.Hour)} {
		data, err := os.ReadFile(j.file(hour))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		written = append(written, data...)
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
