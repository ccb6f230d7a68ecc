// Calls to the server. Each failure is an Error that names its cause, with the answer's `status`.
import { tokenRefused } from "./events.js";

// A proxy's own answers have no JSON to say what they mean.
const PROXY_CAUSES = {
  413: "The upload is too large for the proxy in front of the server.",
  502: "The proxy cannot reach the server. Is it still running?",
  504: "The proxy gave up waiting for the server.",
};

export function useToken(token) {
  // fetch would refuse such a header with the same error as for a server that is down.
  if (/[^!-~]/.test(token)) {
    throw new Error(
      "A token has only ASCII letters, digits and punctuation. " +
        "Check the keyboard's language, or paste it again.",
    );
  }
  sessionStorage.token = token;
}

export const savedToken = () => sessionStorage.token;

/** Resolve to {answer, headers}. A POST's fields go in a form, and others' in the URL. */
export async function request(method, path, fields = {}) {
  const entries = Object.entries(fields).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, value]),
  );
  const options = { method, headers: { Authorization: `Bearer ${savedToken()}` } };
  if (method === "POST") {
    options.body = new FormData();
    for (const [name, value] of entries) options.body.append(name, await sendable(value));
  } else if (entries.length) {
    path += `?${new URLSearchParams(entries)}`;
  }
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  const { ok, status, headers } = response;
  const answer = await response.json().catch(() => null);
  if (ok && answer) return { answer, headers };
  const cause = answer?.error ?? PROXY_CAUSES[status] ?? `The answer is unreadable (${status}).`;
  if (status === 401) {
    delete sessionStorage.token;
    tokenRefused.announce("The token is wrong.");
  }
  throw Object.assign(new Error(cause), { status });
}

export const call = async (...details) => (await request(...details)).answer;

/** Return a WebSocket, which closes when `signal` aborts. `show` gets each message. */
export function openSocket(path, fields, signal, { onOpen, show, fail }) {
  const url = new URL(`${path}?${new URLSearchParams(fields)}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const hex = [...savedToken()].map((letter) => letter.charCodeAt().toString(16)).join("");
  const socket = new WebSocket(url, ["speakerid", `bearer.${hex}`]);
  let last = {};
  const on = (kind, listener) => socket.addEventListener(kind, listener, { signal });
  on("open", onOpen);
  on("message", ({ data }) => show((last = JSON.parse(data))));
  on("close", async ({ code }) => {
    if (code >= 4000) return fail(new Error(last.error));
    fail(socket.protocol ? new Error("The connection was lost.") : await handshakeFailure());
  });
  signal.addEventListener("abort", () => socket.close());
  return socket;
}

/** A browser hides why a WebSocket did not open. A plain request shows a bad token or server. */
async function handshakeFailure() {
  const error = await request("GET", "speakers").catch((error) => error);
  if (error instanceof Error && error.status !== 403) return error;
  return new Error("The stream was refused. A proxy in front of the server must pass WebSockets.");
}

/** Return a field's value. A file that cannot be read would make fetch blame the network. */
async function sendable(value) {
  if (!(value instanceof File)) return value;
  const reader = value.stream().getReader();
  try {
    await reader.read();
    reader.cancel();
    return value;
  } catch {
    throw new Error(
      `${value.name} cannot be read: it has changed or moved since it was chosen, or is a ` +
        "folder. Choose the file again.",
    );
  }
}
