#!/usr/bin/env node
// A plugin for Node's own REPL. It has only Describe, so spawn does the rest as it would for a manifest.
// It is for Unix; docs/plugins.md says what Windows needs. In this folder:
//
//     npm install
//     ln -s "$PWD/plugin.js" ~/.config/spawn/membranes/spawn-membrane-node
const fs = require("node:fs");
const path = require("node:path");
const grpc = require("@grpc/grpc-js");
const protoLoader = require("@grpc/proto-loader");

const spec = {
  binary: "node",
  stateless: true,
  args: { always: ["--interactive"] },
  rules: [
    { state: "idle", screen: String.raw`^>( .*)?\z` },
    { state: "working", screen: String.raw`^> \S` },
  ],
  input: { box: String.raw`^>(.*)\z`, immediate: true },
};

if (process.env.SPAWN_PLUGIN !== "membrane") {
  console.error("This is a plugin, for spawn to run.");
  process.exit(1);
}

const proto = protoLoader.loadSync(path.join(__dirname, "../../membrane/plugin/membrane.proto"));
const server = new grpc.Server();
server.addService(proto["spawn.membrane.v1.Membrane"], {
  Describe: (_call, reply) => reply(null, { spec: Buffer.from(JSON.stringify(spec)), revision: 1 }),
});

const socketDir = process.env.PLUGIN_UNIX_SOCKET_DIR;
const socket = path.join(socketDir, "plugin.sock");
server.bindAsync(`unix:${socket}`, grpc.ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
  console.log(`1|1|unix|${socket}|grpc`);
});

// spawn holds the other end of stdin for as long as it lives.
process.stdin.resume().on("end", () => {
  fs.rmSync(socketDir, { recursive: true, force: true });
  process.exit(0);
});
