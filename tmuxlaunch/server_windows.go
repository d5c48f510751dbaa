package tmuxlaunch

var programs = []string{"psmux", "pmux", "tmux"}

func (c Client) dialect(s Server) dialect { return psmux{connection{c, s}} }

func (c Client) enclosingSocket() string { return c.env().Get(psmuxDataVar) }
