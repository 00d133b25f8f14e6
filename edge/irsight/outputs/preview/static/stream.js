// The server-sent event stream. It is read with fetch, because EventSource exposes neither heartbeats nor error bodies.

// The server sends a heartbeat every 2 s, so this much silence means that the link is lost.
const SILENCE_TIMEOUT_MS = 6000, RETRY_DELAY_MS = 1000;

/** Stay connected while the page is visible. `onClose` receives the server's reason for a refusal, or null. */
export async function subscribe({onOpen, onMessage, onClose}) {
  let controller;
  // A hidden tab releases its viewer slot, and one of the browser's six connections to this host.
  document.addEventListener("visibilitychange", () => document.hidden && controller?.abort());
  for (;;) {
    if (!document.hidden) {
      controller = new AbortController();
      onClose(await readStream(controller, onOpen, onMessage).catch(() => null));
      controller.abort();
    }
    await new Promise(resolve => setTimeout(resolve, RETRY_DELAY_MS));
  }
}

async function readStream(controller, onOpen, onMessage) {
  let timer, buffer = "";
  const restartTimer = () => {
    clearTimeout(timer);
    timer = setTimeout(() => controller.abort(), SILENCE_TIMEOUT_MS);
  };
  restartTimer();
  const response = await fetch("stream", {signal: controller.signal});
  if (!response.ok) return response.text();
  await onOpen(controller.signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk; !(chunk = await reader.read()).done;) {
    restartTimer();
    const blocks = (buffer + chunk.value).split("\n\n");
    buffer = blocks.pop();
    const newest = blocks.findLast(block => block.startsWith("data: "));
    if (newest) onMessage(JSON.parse(newest.slice("data: ".length)));
  }
  return null;
}
