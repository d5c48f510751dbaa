package proc

import (
	"encoding/binary"
	"slices"
	"strings"
)

// parseProcArgs reads macOS's kern.procargs2: the number of arguments, the executable's path, NULs for padding,
// the arguments and then the environment. Each string ends in a NUL, and an argument may be empty.
func parseProcArgs(data []byte) (args []string, env environment) {
	const countSize = 4
	if len(data) < countSize {
		return nil, nil
	}
	count := binary.NativeEndian.Uint32(data)
	_, padded, _ := strings.Cut(string(data[countSize:]), "\x00")
	words := strings.Split(strings.TrimLeft(padded, "\x00"), "\x00")
	if uint64(count) >= uint64(len(words)) {
		return words, nil
	}
	// A process that has set its title leaves NULs where its arguments were, so an empty word does not end the environment.
	notEntry := func(word string) bool { return !strings.Contains(word, "=") }
	return words[:count], slices.DeleteFunc(words[count:], notEntry)
}
