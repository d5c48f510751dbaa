package tmuxlaunch

var programs = []string{"psmux", "pmux", "tmux"}

func (c Client) dialect(s Server) dialect { return psmux{connection{c, s}} }

func signalNumber(string) int { return 0 }

// Deserted cannot tell, since psmux has no socket.
func (Server) Deserted() bool { return false }

func (c Client) enclosingSocket() string { return c.env().Get(psmuxDataVar) }
