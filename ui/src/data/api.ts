import { Failure } from "./problem";
import type { Problem } from "./types";

const TOKEN_KEY = "tarn.token";
/** Fired on the window when the server does not accept the token. */
export const REFUSED = "tarn:refused";

export const UNREACHABLE: Problem = {
  message: "could not reach the server",
  hint: "Is tarn serve still running?",
};

export const hasToken = (): boolean => localStorage.getItem(TOKEN_KEY) !== null;

export function setToken(token: string): void {
  localStorage.setItem(TOKEN_KEY, token);
}

/** Moves #token=... out of the address, so that a link copied from there does not carry it. */
export function takeTokenFromAddress(): boolean {
  if (!location.hash.startsWith("#token=")) return false;
  setToken(location.hash.slice("#token=".length));
  history.replaceState(null, "", "#/");
  return true;
}

/** A tag for paths, in which each value is one encoded part. */
export function path(fixed: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(fixed, ...values.map(encodeURIComponent));
}

/** A GET, or with a body a POST. */
export async function api<T>(route: string, body?: object, signal?: AbortSignal): Promise<T> {
  const response = await fetch(`api/${route}`, {
    method: body ? "POST" : "GET",
    headers: {
      Authorization: `Bearer ${localStorage.getItem(TOKEN_KEY) ?? ""}`,
      ...(body && { "Content-Type": "application/json" }),
    },
    body: body && JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new Failure(UNREACHABLE);
  });
  if (response.status === 401) dispatchEvent(new Event(REFUSED));
  if (response.ok) return (await response.json()) as T;
  const answer = (await response.json().catch(() => ({}))) as { error?: Problem };
  throw new Failure(answer.error ?? { message: `the server answered with status ${response.status}` });
}
