package sandbox

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	"agent-intercom/executor/sandbox/inside"
	"agent-intercom/executor/sandbox/proxy"
)

const anyLoopback = "127.0.0.1:0"

// kernelBlocksSockets is false only in the tests of what an older kernel gets.
var kernelBlocksSockets = true

// setUp has the init open the listeners in the sandbox's network, and serves them from here.
func (b *Box) setUp() error {
	setup := inside.Setup{Listen: []string{anyLoopback, anyLoopback}, BlockSockets: b.closed() && kernelBlocksSockets, OpenSockets: b.openSockets()}
	for _, h := range b.forwardedHosts() {
		setup.Listen = append(setup.Listen, net.JoinHostPort("127.0.0.1", strconv.Itoa(h.Port)))
	}
	var ready inside.Ready
	files, err := b.exchange(setup, &ready)
	if err != nil {
		return err
	}
	if ready.Error != "" {
		return fmt.Errorf("an allowed port cannot be opened in the sandbox (%s): choose one from 1024 up", ready.Error)
	}
	defer inside.CloseAll(files[:len(setup.Listen)])
	b.socketsBlocked = ready.SocketsBlocked
	if len(files) > len(setup.Listen) {
		b.namespace = files[len(setup.Listen)]
		b.atClose(b.namespace.Close)
	}
	ctx, stop := context.WithCancel(context.Background())
	b.atClose(func() error {
		stop()
		return nil
	})
	listeners := make([]net.Listener, len(setup.Listen))
	for i, file := range files[:len(listeners)] {
		listener, err := net.FileListener(file)
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { listener.Close() })
		listeners[i] = listener
		b.listening = append(b.listening, listener.Addr().String())
	}
	return b.serveProxies(ctx, listeners[0], listeners[1], listeners[2:])
}

func (b *Box) serveProxies(ctx context.Context, forWorker, forCommands net.Listener, forPorts []net.Listener) error {
	workerProxy, err := proxy.New(ctx, proxy.Rules{Endpoints: b.Needs.Endpoints, AllHosts: b.Network, ExtraRoots: b.Needs.ExtraRoots})
	if err != nil {
		return err
	}
	go workerProxy.Serve(forWorker)
	b.WorkerProxy, b.WorkerAuthority = "http://"+forWorker.Addr().String(), workerProxy.Authority()
	if !b.closed() {
		return forCommands.Close()
	}
	if b.hostProxy, err = proxy.New(ctx, proxy.Rules{Hosts: b.Hosts}); err != nil {
		return err
	}
	go b.hostProxy.Serve(forCommands)
	b.Env.useProxy(forCommands.Addr().String(), len(b.Hosts) > 0)
	for i, h := range b.forwardedHosts() {
		go b.hostProxy.Forward(forPorts[i], h)
	}
	return nil
}

// forwardedHosts are the allowed ports of the user's loopback, if the sandbox has a loopback of its own.
func (p *Plan) forwardedHosts() []proxy.Host {
	return slices.DeleteFunc(slices.Clone(p.Hosts), func(h proxy.Host) bool { return h.Name != proxy.Localhost || !p.closed() || !p.canMount })
}

// TakeRefused returns the hosts that commands were refused since the last call.
func (b *Box) TakeRefused() []string {
	if b.hostProxy == nil {
		return nil
	}
	return b.hostProxy.TakeRefused()
}
