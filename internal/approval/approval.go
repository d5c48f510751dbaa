// Package approval keeps the approvals that people have given to cells.
package approval

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spawn/spawn/internal/bounded"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/durable"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// Approval is a person's word that a cell may run as it is.
type Approval struct {
	Version int    `json:"version"`
	Cell    string `json:"cell"`
	Digest  string `json:"sha256"` // of the cell and its starter prompt
	// What config.yaml supplied is part of what the person saw.
	Provider string        `json:"provider"`
	Mode     membrane.Mode `json:"mode"`
}

// Of returns the approval that would cover a cell with these settings in effect.
func Of(c *cell.Cell, s cell.Settings) Approval {
	return Approval{Version: record.Version, Cell: canonical(c.Path), Digest: c.Digest, Provider: s.Provider, Mode: s.Mode}
}

// canonical resolves the folder but not the file, since a link to a cell has relative paths of its own.
func canonical(path string) string {
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

func file(store record.Store, cellPath string) string {
	return filepath.Join(store.Dir, "approvals", fmt.Sprintf("%x.json", sha256.Sum256([]byte(canonical(cellPath)))))
}

// Grant records an approval, in place of any earlier one for that cell.
func Grant(store record.Store, a Approval) error {
	data, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return durable.Write(file(store, a.Cell), data)
}

// Revoke removes a cell's approval.
func Revoke(store record.Store, cellPath string) error {
	err := durable.Remove(file(store, cellPath))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no approval to revoke", cellPath)
	}
	return err
}

// Find returns a cell's approval, or nil. One that cannot be read is none.
func Find(store record.Store, cellPath string) *Approval {
	var a Approval
	data, err := bounded.ReadFile(file(store, cellPath), bounded.MB)
	if err != nil || json.Unmarshal(data, &a) != nil || a.Version != record.Version {
		return nil
	}
	return &a
}
