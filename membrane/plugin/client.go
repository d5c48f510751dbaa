package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/plugin/internal/wire"
)

const (
	// RetryAfter is how long a failure stands, so that a plugin that hangs costs a list one wait, and not one for each agent.
	RetryAfter = 2 * time.Second
	// keepAlive is how long Rest spares a plugin that was needed again after the last one.
	keepAlive = time.Minute
)

// Client is the host's handle on a plugin. The plugin's process may end, by a fault or
// to save memory, and the next call then starts another. It is safe for concurrent use.
type Client struct {
	path string
	env  []string

	spec     membrane.Spec
	revision int32
	// A look makes these two calls, so a plugin that leaves them to its data is not started again to say so.
	lacksObserve, lacksRead atomic.Bool

	starting *semaphore.Weighted // one caller starts the process, and the others wait for as long as they can

	mu       sync.Mutex
	conn     *connection // nil while no process runs
	starts   int
	calls    int // under way
	lastCall time.Time
	failure  error
	failedAt time.Time
}

// Open starts the plugin at path, and checks that it is a sound membrane for the provider with this name.
// The plugin gets only the basic variables of env. Every error of the plugin's, then and later, names the file.
func Open(ctx context.Context, path, name string, env []string) (*Client, error) {
	c := &Client{path: path, env: env, starting: semaphore.NewWeighted(1)}
	if err := c.describe(ctx, name); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) describe(ctx context.Context, name string) error {
	description, err := call(bound{ctx, c}, callTimeout, wire.MembraneClient.Describe, &wire.Empty{})
	if errors.Is(err, errors.ErrUnsupported) {
		return c.conn.blame("it does not serve a membrane")
	} else if err != nil {
		return err
	}
	c.revision = description.Revision
	c.spec, err = parseSpec(name, description.Spec)
	switch {
	case err != nil:
		return c.conn.blame("its description is malformed: " + strings.ReplaceAll(err.Error(), "\n", "; "))
	case c.spec.Name != name:
		return c.conn.blame(fmt.Sprintf("it calls itself %q, and its file says %q", c.spec.Name, name))
	case c.revision == 0: // it was written before a spec could state them
		c.spec = withUnstatedAbilities(bound{ctx, c})
		return ctx.Err()
	}
	return nil
}

// Membrane returns the plugin as a membrane whose calls end with ctx.
func (c *Client) Membrane(ctx context.Context) membrane.Membrane {
	return withBase{own: bound{ctx, c}, base: membrane.Base{Spec: c.spec}}
}

// Observes reports whether each look at an agent calls the plugin.
func (c *Client) Observes() bool { return c.spec.Observes() && !c.lacksObserve.Load() }

// Close ends the plugin's process, and waits until it is gone.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.disconnect()
}

// Rest is Close for a process that is not in use.
func (c *Client) Rest() {
	c.mu.Lock()
	defer c.mu.Unlock()
	inDemand := c.starts > 1 && time.Since(c.lastCall) < keepAlive
	if c.calls == 0 && !inDemand {
		c.disconnect()
	}
}

// disconnect needs the mutex held.
func (c *Client) disconnect() {
	if c.conn != nil {
		c.conn.close()
		c.conn = nil
	}
}

// acquire returns a running process, which stays until release.
func (c *Client) acquire(ctx context.Context) (*connection, error) {
	if err := c.starting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.starting.Release(1)
	if conn, err := c.reuse(); conn != nil || err != nil {
		return conn, err
	}
	conn, err := connect(ctx, c.path, c.env)

	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		if ctx.Err() == nil {
			c.failure, c.failedAt = err, time.Now()
		}
		return nil, err
	}
	c.conn = conn
	c.starts++
	c.calls++
	return conn, nil
}

// reuse returns the process that is running, or a failure that still stands, or neither.
func (c *Client) reuse() (*connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.failedAt) < RetryAfter {
		return nil, c.failure
	}
	if c.conn != nil && c.conn.host.Exited() {
		c.disconnect()
	}
	if c.conn != nil {
		c.calls++
	}
	return c.conn, nil
}

func (c *Client) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls--
	c.lastCall = time.Now()
}

// fail ends a process that has hung or crashed, and returns the error for that.
func (c *Client) fail(conn *connection, problem string) error {
	conn.close() // first, so that all it said has been read
	err := conn.blame(problem)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn == conn {
		c.conn, c.failure, c.failedAt = nil, err, time.Now()
	}
	return err
}
