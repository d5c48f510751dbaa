// Command standin plays an agent CLI that cannot run here, or of which a test needs hundreds.
// It takes any arguments, and looks like the CLI whose name it runs under.
//
// It writes how it was started to $STANDIN_DIR/PID.json, and each prompt to PID.prompts.
// A prompt, or $STANDIN_FIRST at start, may be one of these:
//
//	work DURATION   be busy
//	ask QUESTION    open a dialog, which y or n closes, and Enter too
//	run COMMAND     run it with sh, as a tool call would
//	exec COMMAND    become it
//	show TEXT       draw nothing but that
//	interrupted     wait for Ctrl-C, and then exit with 13
//	exit CODE
//
// With $STANDIN_TRANSCRIPT set, the one named claude also keeps a transcript, takes a first prompt, and knows these:
//
//	fail REASON     end the turn with an error
//	limit DURATION  end it with a usage limit that resets after so long
//	hold FILE       be busy until that file exists
//	vanish          end it, and write no end
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"
)

// look is how a CLI draws its three states.
type look struct{ idle, working, dialog string }

var looks = map[string]look{
	"agy":    {"> %s\n? for shortcuts", "esc to cancel", "%s\n↑/↓ Navigate"},
	"claude": {"────\n❯ %s\n────\n  ? for shortcuts", "────\n❯\n────\n  esc to interrupt", " Do you want to %s"},
	"codex":  {"\x1b]2;Ready | thread\a────\n› %s\n────\n  model · folder", "\x1b]2;Working | thread\a", "\x1b]2;Action Required\a  %s\n  enter to confirm"},
	"grok":   {"  ╭──╮\n  │ ❯ %s │\n  ╰──╯\n\n  Ctrl+x:shortcuts", "  ╰──╯\n\n  Ctrl+c:cancel", "  ┃ %s\n\n  1/4:select"},
	"":       {"ready> %s", "[busy]", "[dialog] %s"},
}

type agent struct {
	name string
	look look
	keys *bufio.Reader
}

func main() {
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	if len(os.Args) == 2 && os.Args[1] == "create-chat" {
		fmt.Println("chat-" + strconv.Itoa(os.Getpid()))
		return
	}
	a := agent{name: name, look: looks[name], keys: bufio.NewReader(os.Stdin)}
	if a.look == (look{}) {
		a.look = looks[""]
	}
	report()
	if first := os.Getenv("STANDIN_FIRST"); first != "" {
		_ = os.Unsetenv("STANDIN_FIRST")
		a.obey(first)
	}
	_, _ = term.MakeRaw(int(os.Stdin.Fd())) // stdin may be a pipe
	fmt.Print("\x1b[?2004h")
	transcript := openTranscript(name)
	take := func(prompt string) {
		log(".prompts", prompt+"\x00")
		transcript.turn(a, strings.TrimSpace(prompt))
	}
	if first := argumentAfter("--"); first != "" && transcript != "" {
		take(first)
	}
	for {
		take(a.readPrompt())
	}
}

// report uses bytes, which JSON keeps exactly.
func report() {
	var r struct {
		Args, Env [][]byte
		Dir       []byte
	}
	for _, arg := range os.Args[1:] {
		r.Args = append(r.Args, []byte(arg))
	}
	for _, entry := range os.Environ() {
		r.Env = append(r.Env, []byte(entry))
	}
	dir, _ := syscall.Getwd()
	r.Dir = []byte(dir)
	data, _ := json.Marshal(r)
	log(".json", string(data))
}

func log(suffix, text string) {
	if dir := os.Getenv("STANDIN_DIR"); dir != "" {
		appendTo(filepath.Join(dir, strconv.Itoa(os.Getpid())+suffix), text)
	}
}

func appendTo(path, text string) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	check(err)
	_, err = file.WriteString(text)
	check(err)
	check(file.Close())
}

func check(err error) {
	if err != nil {
		fmt.Println("standin:", err)
		os.Exit(99)
	}
}

// draw also keeps claude's status file.
func (a agent) draw(status, screen string) {
	if home := os.Getenv("HOME"); a.name == "claude" && home != "" {
		dir := filepath.Join(home, ".claude", "sessions")
		check(os.MkdirAll(dir, 0o700))
		check(os.WriteFile(filepath.Join(dir, strconv.Itoa(os.Getpid())+".json"), fmt.Appendf(nil, `{"status":%q}`, status), 0o600))
	}
	fmt.Print("\x1b[H\x1b[2J" + strings.ReplaceAll(screen, "\n", "\r\n"))
}

func (a agent) key() byte {
	key, err := a.keys.ReadByte()
	if err != nil {
		os.Exit(0)
	}
	return key
}

const ctrlU = 0x15

func (a agent) readPrompt() string {
	var text []byte
	for pasting := false; ; {
		if !pasting {
			a.draw("idle", fmt.Sprintf(a.look.idle, strings.Join(strings.Fields(fmt.Sprintf("%.40s", text)), " ")))
		}
		switch key := a.key(); {
		case key == '\x1b':
			marker, _ := a.keys.ReadString('~')
			pasting = marker == "[200~"
		case key == ctrlU:
			text = nil
		case key == '\r' && !pasting:
			return string(text)
		default:
			text = append(text, key)
		}
	}
}

func (a agent) obey(prompt string) {
	verb, rest, _ := strings.Cut(prompt, " ")
	switch verb {
	case "exit":
		code, _ := strconv.Atoi(rest)
		fmt.Printf("\r\nstandin leaves with %d\r\n", code)
		time.Sleep(50 * time.Millisecond) // Debian's tmux 3.3a can lose what is printed at the very end
		os.Exit(code)
	case "interrupted":
		interrupt := make(chan os.Signal, 1)
		signal.Notify(interrupt, os.Interrupt)
		fmt.Println("waiting for Ctrl-C")
		<-interrupt
		a.obey("exit 13")
	case "exec":
		check(syscall.Exec("/bin/sh", []string{"sh", "-c", "exec " + rest}, os.Environ()))
	case "run":
		a.draw("busy", a.look.working)
		_ = exec.Command("sh", "-c", rest).Run() // the test reads the outcome from files
	case "show":
		a.draw("", rest)
		for a.key() != '\r' {
			continue
		}
	case "ask":
		_, _ = term.MakeRaw(int(os.Stdin.Fd()))
		a.draw("waiting", fmt.Sprintf(a.look.dialog, rest))
		key := a.key()
		for key != 'y' && key != 'n' && key != '\r' {
			key = a.key()
		}
		log(".answers", string(key))
	default:
		pause, err := time.ParseDuration(rest)
		if verb != "work" || err != nil {
			pause = 150 * time.Millisecond
		}
		a.draw("busy", a.look.working)
		time.Sleep(pause)
	}
}
