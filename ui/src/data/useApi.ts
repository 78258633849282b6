import { useEffect, useState } from "preact/hooks";
import { api, UNREACHABLE } from "./api";
import { problemOf } from "./problem";
import type { Problem } from "./types";

export interface Loaded<T> {
  /** The last answer, which stays while the next is on its way or has failed. */
  data?: T;
  error?: Problem;
  loading?: boolean;
}

interface Options {
  body?: object;
  /** Asks again this many milliseconds after each answer, while the page is visible. */
  every?: number;
  /** Asks again when this changes. */
  version?: string | number;
}

export const POLL_MS = 2000;

/** A null route asks for nothing. */
export function useApi<T>(route: string | null, { body, every, version }: Options = {}): Loaded<T> {
  const request = JSON.stringify([route, body, version]);
  const [state, setState] = useState<Loaded<T> & { request?: string; text?: string }>({});
  useEffect(() => {
    if (route === null) return;
    const stop = new AbortController();
    let timer: number | undefined;
    const ask = async (): Promise<void> => {
      try {
        const data = await api<T>(route, body, stop.signal);
        // An answer that repeats the last keeps its identity, so nothing is laid out again.
        const text = every ? JSON.stringify(data) : undefined;
        if (stop.signal.aborted) return;
        setState((old) => ({ data: text && text === old.text ? old.data : data, text, request }));
        if (every) askLater();
      } catch (thrown) {
        if (stop.signal.aborted) return;
        const error = problemOf(thrown);
        setState((old) => ({ ...old, error, request }));
        if (every || error === UNREACHABLE) askLater();
      }
    };
    const askLater = (): void => {
      timer = setTimeout(() => (document.hidden ? askLater() : void ask()), every ?? POLL_MS);
    };
    void ask();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [request, every]);
  return { data: state.data, error: state.error, loading: route !== null && state.request !== request };
}
