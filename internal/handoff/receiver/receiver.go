// Package receiver is the end of a handoff that executes the command.
//
// It is on the path of every launch, and imports next to nothing (not even strings),
// so that a program can run it before the rest of its packages have been initialised.
//
// The receiver connects and sends its pid. The launcher sends the command. The receiver
// sends one byte and executes it, which closes the channel, or else sends the reason.
package receiver

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
)

// Verb is the hidden command of an executable that calls [Receive] with the next argument.
const Verb = "_pane"

// Command is a program to execute, with its whole environment.
type Command struct {
	Path string
	Args []string
	Env  []string
	Dir  string
	// Lifeline is a file on which the program is to hold a shared lock for as long as it lives, where there is an exec.
	Lifeline string
	// After runs with the exit code as a last argument, where there is no exec and a parent stays.
	After []string
}

// Exit is the code of a command that ran as a child.
type Exit int

func (e Exit) Error() string { return "exit code " + strconv.Itoa(int(e)) }

// terminalVars describe the terminal that the receiver is in, which the launcher cannot know.
var terminalVars = []string{"TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "WT_SESSION", "WT_PROFILE_ID", "PSMUX_SESSION"}

// Receive takes the command from the launcher at address and executes it.
func Receive(address string) error {
	var c Command
	conn, err := Dial(address)
	if err == nil {
		defer conn.Close()
		_, err = conn.Write(appendNumber(nil, os.Getpid()))
	}
	if err == nil {
		c, err = Decode(conn)
	}
	if err != nil {
		return errors.New("the launcher has gone: " + err.Error())
	}
	for _, name := range terminalVars {
		c.Env = slices.DeleteFunc(c.Env, func(entry string) bool { return len(entry) > len(name) && entry[:len(name)+1] == name+"=" })
		if value, ok := os.LookupEnv(name); ok {
			c.Env = append(c.Env, name+"="+value)
		}
	}
	// The launch is on record by now, so it goes ahead even if nobody is left to hear.
	_, _ = conn.Write([]byte{0})
	err = c.Exec(func() { _ = conn.Close() })
	_, _ = conn.WriteString(err.Error())
	return err
}

// A number on the channel is four bytes, the highest first.
func appendNumber(to []byte, n int) []byte {
	return append(to, byte(n>>24), byte(n>>16), byte(n>>8), byte(n))
}

// ReadNumber reads one from the channel.
func ReadNumber(r io.Reader) (int, error) {
	var b [4]byte
	_, err := io.ReadFull(r, b[:])
	return int(b[0])<<24 | int(b[1])<<16 | int(b[2])<<8 | int(b[3]), err
}

// Encode gives four lists of strings, with its length before each list and each string.
// JSON would alter bytes that are not UTF-8.
func (c Command) Encode() (message []byte) {
	for _, list := range [][]string{{c.Path, c.Dir, c.Lifeline}, c.Args, c.Env, c.After} {
		message = appendNumber(message, len(list))
		for _, word := range list {
			message = append(appendNumber(message, len(word)), word...)
		}
	}
	return message
}

// Decode reads what Encode wrote, and fails on any part of it.
func Decode(r io.Reader) (c Command, err error) {
	var where []string
	for _, list := range []*[]string{&where, &c.Args, &c.Env, &c.After} {
		if *list, err = readList(r); err != nil {
			return c, err
		}
	}
	if len(where) != 3 {
		return c, errors.New("the plan is malformed")
	}
	c.Path, c.Dir, c.Lifeline = where[0], where[1], where[2]
	return c, nil
}

func readList(r io.Reader) ([]string, error) {
	count, err := ReadNumber(r)
	list := []string{}
	for err == nil && len(list) < count {
		var size int
		if size, err = ReadNumber(r); err == nil {
			word := make([]byte, size)
			_, err = io.ReadFull(r, word)
			list = append(list, string(word))
		}
	}
	return list, err
}
