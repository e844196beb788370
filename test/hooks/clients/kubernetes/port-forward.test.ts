import assert from "node:assert/strict";
import { EventEmitter } from "node:events";
import { test } from "node:test";
import { streamOver } from "../../../../hooks/clients/kubernetes/port-forward";

function aTunnel(t) {
  const timers = new Set();
  t.mock.method(globalThis, "setTimeout", (fire) => {
    const timer = { fire, refresh: () => timers.add(timer) };
    timers.add(timer);
    return timer;
  });
  const socket = Object.assign(new EventEmitter(), {
    isPaused: false,
    pause: () => (socket.isPaused = true),
    resume: () => (socket.isPaused = false),
    terminate: () => undefined,
  });
  const letSilenceLast = () => [...timers].forEach((timer) => timers.delete(timer) && timer.fire());
  return { socket, stream: streamOver(socket), letSilenceLast };
}

test("a tunnel waits for a slow reader, and then times the server's silence again", (t) => {
  const { socket, stream, letSilenceLast } = aTunnel(t);
  socket.emit("message", Buffer.alloc(2 ** 20));
  letSilenceLast();
  assert.deepEqual([socket.isPaused, stream.destroyed], [true, false]);
  stream.read();
  letSilenceLast();
  assert.deepEqual([socket.isPaused, stream.destroyed], [false, true]);
});
