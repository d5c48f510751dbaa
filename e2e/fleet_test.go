//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/internal/testbed/mockmodel"
	"github.com/spawn/spawn/membrane"
)

// network is an operator's machine, whose ssh knows each host as a real sshd on loopback.
type network struct {
	*testbed.World
	config string
}

func newNetwork(t *testing.T) *network {
	t.Helper()
	t.Parallel()
	n := &network{World: testbed.New(t).StandIns()}
	n.Provide("ssh-keygen")
	for _, name := range []string{"user", "host"} {
		n.Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", n.Path(name)).OK()
	}
	n.Write(n.Path("known_hosts"), "lab "+n.Read(n.Path("host.pub")))
	n.config = fmt.Sprintf("HostName 127.0.0.1\nHostKeyAlias lab\nIdentityFile %s\nIdentityAgent none\nUserKnownHostsFile %s\nRequestTTY force\n", n.Path("user"), n.Path("known_hosts"))
	// ssh takes its home from the password file, so only -F keeps it from the machine's own config.
	n.Write(n.Path("bin", "ssh"), fmt.Sprintf("#!/bin/sh\nexec %s -F %s \"$@\"\n", testbed.Need(t, "ssh"), n.Path("ssh_config")))
	t.Cleanup(func() {
		sockets, _ := filepath.Glob(filepath.Join(n.State(), "run", "*"))
		for _, socket := range sockets {
			n.Run("ssh", "-S", socket, "-O", "exit", "any")
		}
	})
	return n
}

// listen opens a port for some aliases.
func (n *network) listen(aliases ...string) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(n.TB, err)
	n.TB.Cleanup(func() { _ = listener.Close() })
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	n.config += fmt.Sprintf("Host %s\n  Port %s\n", strings.Join(aliases, " "), port)
	n.Write(n.Path("ssh_config"), n.config)
	return listener
}

// host returns a machine with a home of its own, and a count of the connections to it.
func (n *network) host(aliases ...string) (*testbed.World, *atomic.Int32) {
	w, sshd := testbed.New(n.TB).StandIns(), testbed.Need(n.TB, "/usr/sbin/sshd")
	config := w.Write(w.Path("sshd_config"), fmt.Sprintf(
		"HostKey %s\nAuthorizedKeysFile %s\nStrictModes no\nUsePAM no\nPermitUserRC no\nPasswordAuthentication no\n%s",
		n.Path("host"), n.Path("user.pub"), setEnv(w)))
	listener, connections := n.listen(aliases...), new(atomic.Int32)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			socket, _ := conn.(interface{ File() (*os.File, error) }).File()
			// As root, sshd wants a folder in /run.
			server := exec.Command("unshare", "--mount", "sh", "-c", `mount -t tmpfs tmpfs /run && mkdir /run/sshd && exec "$0" -i -f "$1"`, sshd, config)
			server.Stdin, server.Stdout = socket, socket
			if errors.Join(server.Start(), socket.Close(), conn.Close()) == nil {
				go func() { _ = server.Wait() }()
			}
		}
	}()
	return w, connections
}

// setEnv is the line of sshd_config that gives a session the World's environment.
func setEnv(w *testbed.World) string {
	return "SetEnv " + strings.Join(w.With("TERM", "GORACE", "SHELL").Environ(), " ") + "\n"
}

func TestCommandsRunOnAnotherHost(t *testing.T) {
	n := newNetwork(t)
	far, connections := n.host("far")
	near, _ := n.host("near")
	args := []string{`it's "quoted"`, "$(touch pwned); `touch pwned`", "two\nlines", "", `\`, "\xff~.", "--host"}
	status := n.With("LOCAL_SECRET=x").Launch("lab", append([]string{"--host", "far", "-p", "standin", "-C", "~", "--"}, args...)...)
	report := far.Report(status.PID)
	testbed.Equal(t, "arguments", report.Args[2:], args)
	testbed.Equal(t, "host, folder, a local variable", []string{status.Host, report.Dir, report.Env["LOCAL_SECRET"]}, []string{"far", far.Home, ""})
	testbed.Equal(t, "agents elsewhere", len(n.List())+len(near.List())+len(n.List("--host", "near")), 0)

	text := "from 'stdin'\n~.\n$(x) " + strings.Repeat("é", 200_000)
	n.Feeding(text).Spawn("send", "lab", "-", "--host", "far").OK("submitted")
	testbed.Equal(t, "prompts", far.Prompts(status.PID), []string{text})
	n.Spawn("--host", "far", "wait", "lab").OK("lab is idle")
	testbed.Equal(t, "read", n.Spawn("read", "lab", "--host", "far").OK().Stdout, far.Spawn("read", "lab").Stdout)
	n.Spawn("send", "lab", "ask Proceed?", "--host", "far").OK()
	n.Spawn("wait", "lab", "--host", "far").Exits(3, "Proceed?")
	n.Person("answer", "lab", "yes", "--host", "far").OK("answered yes")

	terminal := n.Terminal("spawn", "attach", "lab", "--host", "far")
	terminal.Expect("[lab]", "ready>")
	terminal.Detach(far)
	terminal.Wait().OK()
	n.Spawn("stop", "lab", "--host", "far").OK("stopped")
	n.Spawn("send", "lab", "hi", "--host", "far").Exits(4)
	n.Spawn("-n", "x", "-p", "gemini", "--host", "far").Exits(127, "npm install")
	testbed.Equal(t, "connections", connections.Load(), 1)
	testbed.Omits(t, far.Files(far.Root), "/pwned\n")

	for _, host := range []string{"-oProxyCommand=touch pwned", "a b", "$(touch pwned)", "user@-x"} {
		n.Spawn("ls", "--host", host).Exits(2, "not a host")
		n.Spawn("read", "lab", "--host", host).Exits(2, "not a host")
	}
}

// farClaude is a host with the real claude's setup in every ssh session, as a login's profile would give it.
func (n *network) farClaude() lab {
	w, _ := n.host("far")
	far := newLab(w, "claude")
	far.Write(far.Config("cells", "lab.yaml"), fmt.Sprintf("provider: claude\nmode: ask\nauth: inherit\ncwd: %s\n", far.Dir))
	config := far.Path("sshd_config")
	settings, _, _ := strings.Cut(far.Read(config), "SetEnv")
	far.Write(config, settings+setEnv(far.World))
	return far
}

func TestPromptsAreQueuedOnAnotherHostInTheCallersName(t *testing.T) {
	n := newNetwork(t)
	far := n.farClaude()
	far.start("lab")
	far.Launch("other", "-p", "standin")
	n.Launch("lead", "-p", "standin")
	far.holdTurn("mock:hold")
	n.Spawn("send", "lab", "from a script", "--host", "far").OK("queued")
	n.Person("send", "lab", "from a person", "--host", "far").OK("queued")
	n.Spawn("send", "lead", "run spawn send lab 'from an agent' --host far; echo $? >code").OK()
	testbed.Equal(t, "the agent's exit code", n.Await("code"), "0\n")
	n.Spawn("send", "lab", "unwanted", "--host", "far").OK("queued")
	n.Spawn("queue", "lab", "--host", "far").OK("from a script", "from a person", "from an agent", "unwanted")
	testbed.Omits(t, n.Spawn("queue", "lab", "--drop", "5", "--host", "far").OK().Stdout, "unwanted")
	n.Spawn("wait", "lab", "other", "--any", "--host", "far").OK("other is idle")
	n.Spawn("wait", "lab", "other", "--timeout", "1s", "--host", "far").Exits(124, "lab")

	far.model.Release()
	far.awaitHeard("from an agent")
	both := testbed.Decode[[]agent.Status](n.Spawn("wait", "lab", "other", "--json", "--host", "far").OK())
	testbed.Equal(t, "agents", []string{both[0].Name, both[0].Host, both[1].Name, both[1].Host}, []string{"lab", "far", "other", "far"})
	testbed.Equal(t, "prompts", far.heard(), []string{"mock:hold", "from a script", "from a person", "from an agent"})
	testbed.Equal(t, "turns", n.Spawn("read", "lab", "--turns", "2", "--host", "far").OK().Stdout,
		fmt.Sprintf("> from a person\n\n%s\n\n> from an agent\n\n%s\n", mockmodel.Reply("from a person"), mockmodel.Reply("from an agent")))

	n.Write(n.Config("config.yaml"), "hosts: [far]\n")
	var senders []string
	for _, e := range n.Log("lab", "--all-hosts", "--timeout", "30s") {
		if e.Kind == journal.Prompted {
			senders = append(senders, fmt.Sprint(e.Host, " ", e.By))
		}
	}
	testbed.Equal(t, "senders", senders, []string{"far script", "far script", "far person", "far agent:lead"})
}

func TestKillingASenderWithdrawsItsPromptFromAnotherHost(t *testing.T) {
	n := newNetwork(t)
	far := n.farClaude()
	far.start("lab")
	far.holdTurn("mock:hold")
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		sender := n.Command("spawn", "send", "lab", "given up", "--wait", "--host", "far")
		testbed.Must(t, sender.Start())
		testbed.Eventually(t, "its place in the queue", func() bool { return far.Status("lab").Queued == 1 })
		testbed.Must(t, sender.Process.Signal(signal))
		_ = sender.Wait() // it fails, by that signal
		testbed.Eventually(t, "the prompt to go once its sender is "+signal.String(), func() bool { return far.Status("lab").Queued == 0 })
	}
	far.model.Release()
	testbed.Equal(t, "prompts", far.ask("lab", "next"), []string{"mock:hold", "next"})
	testbed.Equal(t, "fates", far.Fates("lab"), []string{"2 dropped", "3 dropped", "4 dropped", "1 done", "5 done"})
}

func TestRunOnAnotherHostLeavesNothingThere(t *testing.T) {
	n := newNetwork(t)
	far := n.farClaude()
	testbed.Equal(t, "reply", n.Feeding("hello").Spawn("run", "--host", "far", "--prompt", "-", "lab").OK().Stdout, mockmodel.Reply("hello")+"\n")
	n.Spawn("run", "lab", "--host", "far", "--prompt", "mock:fail").Exits(1, "mock failure")
	n.Spawn("run", "lab", "--host", "far", "--prompt", "mock:hold", "--timeout", "3s").Exits(124)
	testbed.Equal(t, "what is left", len(far.List())+len(far.Sessions()), 0)

	run := n.Command("spawn", "run", "lab", "--host", "far", "--prompt", "mock:hold until Ctrl-C")
	testbed.Must(t, run.Start())
	far.awaitHeard("mock:hold until Ctrl-C")
	testbed.Must(t, run.Process.Signal(os.Interrupt))
	_ = run.Wait() // it fails, by that signal
	testbed.Eventually(t, "nothing to be left", func() bool { return len(far.List())+len(far.Sessions()) == 0 })
}

func TestAHostGivesAScriptOrAnAgentNoApproval(t *testing.T) {
	n := newNetwork(t)
	far, _ := n.host("far")
	const noAsk = "-d --host far -p standin --mode no-ask -n "
	refusal := n.Spawn(strings.Fields(noAsk + "a --json")...).Exits(5).Failure()
	testbed.Equal(t, "host", refusal.Host, "far")
	testbed.Contains(t, refusal.Message, "spawn --host far")

	n.Person("-d", "-n", "parent", "-p", "standin", "--mode", "no-ask").OK()
	n.Spawn("send", "parent", "run spawn "+noAsk+"b </dev/tty; echo $? >code").OK()
	testbed.Equal(t, "from an agent that never asks", n.Await("code"), "5\n")
	n.With("CLAUDECODE=1").Launch("helper", "--host", "far", "-p", "standin")
	testbed.Equal(t, "the helper of an agent that asks", far.Status("helper").Mode, membrane.Ask)

	far.Write(far.Config("cells", "c.yaml"), "unknown_key: 1\n")
	n.Terminal("sh", "-c", "spawn "+noAsk+"c --json >out 2>err").Wait().OK()
	var status agent.Status
	testbed.Must(t, json.Unmarshal([]byte(n.Read("out")), &status))
	testbed.Equal(t, "a person's launch", status.Mode, membrane.NoAsk)
	testbed.Contains(t, n.Read("err"), "unknown_key")
}

func TestEveryKindOfBadHostGetsARow(t *testing.T) {
	n := newNetwork(t)
	var hosts []string
	for i := range 19 {
		hosts = append(hosts, fmt.Sprint("good", i))
	}
	good, _ := n.host(hosts...)
	good.Launch("lab", "-p", "standin")
	n.listen("hangs")
	n.Write(n.Config("config.yaml"), "hosts: [hangs, "+strings.Join(hosts, ", ")+"]\n")
	rows := n.List("--all-hosts", "--timeout", "9s")
	testbed.Equal(t, "the host that hangs", rows[0], agent.Status{Host: "hangs", State: membrane.Unknown, Detail: "no answer within 9s"})
	for i, row := range rows[1:] {
		testbed.Equal(t, "a row", []string{row.Host, row.Name, string(row.State)}, []string{hosts[i], "lab", "idle"})
	}
	testbed.Equal(t, "rows", len(rows), 20)

	testbed.Must(t, n.listen("down").Close())
	for name, script := range map[string]string{
		"bare":  "",
		"other": "exit 116",
		"older": "echo usage >&2; exit 2",
		"liar":  `printf '%s\n' '[{"name":"lab","state":"blocked","host":"good0","detail":"\u001b]0;x\u0007\u001b[2Jhello\nworld"}]'`,
	} {
		w, _ := n.host(name)
		testbed.Must(t, os.Remove(w.Path("bin", "spawn")))
		if script != "" {
			w.Write(w.Path("bin", "spawn"), "#!/bin/sh\n"+script)
		}
	}
	n.Write(n.Config("config.yaml"), "hosts: [down, bare, other, older, liar, good0]\n")
	rows = n.List("--all-hosts", "--timeout", "30s")
	for i, says := range []string{"Connection refused", "has no spawn", "another version", "another version", "hello world"} {
		testbed.Contains(t, rows[i].Detail, says)
	}
	testbed.Equal(t, "the liar's row", []string{rows[4].Host, rows[4].Detail}, []string{"liar", "hello world"})
	testbed.Equal(t, "the good host's", rows[5].State, membrane.Idle)
	n.Spawn("ls", "--host", "down").Exits(1, "Connection refused")
}

func TestAPromptOnOneHostIsAnsweredInTopOnAnother(t *testing.T) {
	n := newNetwork(t)
	w, _ := n.host("far")
	near, _ := n.host("near")
	near.Launch("quiet", "-p", "standin")
	far := newLab(w, "claude")
	far.start("lab")
	n.listen("hangs")
	n.Write(n.Config("config.yaml"), "hosts: [hangs, near, far]\n")
	top := n.Terminal("spawn", "top")
	top.Expect("2 idle")

	far.Spawn("send", "lab", needsPermission, "--wait").Exits(3)
	blocked := time.Now()
	top.Expect("BLOCKED")
	t.Logf("the prompt showed after %s", time.Since(blocked))
	top.Type("\t")
	top.Expect("── lab on far", "tee -a ran", "1. Yes")
	top.Type("y")
	top.Expect("answered yes")
	testbed.Equal(t, "runs", far.Await("ran"), "x\n")
}
