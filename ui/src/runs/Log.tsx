import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { api } from "../data/api";
import { sentence } from "../data/words";
import { problemOf } from "../data/problem";

const MOST_CHARACTERS = 500_000;
const WAIT_MS = 500;

interface Piece {
  text: string;
  offset: number;
  done: boolean;
}

/** Follows a log until it ends. `route` ends where another parameter can be added. */
export function Log({ route }: { route: string }): VNode {
  const [text, setText] = useState("");
  const [note, setNote] = useState("Waiting for output…");
  const box = useRef<HTMLPreElement>(null);
  const following = useRef(true);

  useEffect(() => {
    const stop = new AbortController();
    const follow = async (): Promise<void> => {
      for (let offset = 0; !stop.signal.aborted;) {
        const piece = await api<Piece>(`${route}offset=${offset}`, undefined, stop.signal).catch(
          (thrown: unknown) => {
            setNote(sentence(problemOf(thrown).message));
            return { text: "", offset, done: false };
          },
        );
        offset = piece.offset;
        setText((old) => (old + piece.text).slice(-MOST_CHARACTERS));
        if (piece.done) return setNote("Nothing was logged.");
        if (!piece.text) await new Promise((resume) => setTimeout(resume, WAIT_MS));
      }
    };
    void follow();
    return () => stop.abort();
  }, [route]);
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);

  const onScroll = ({ currentTarget: log }: { currentTarget: HTMLElement }): void => {
    following.current = log.scrollHeight - log.scrollTop - log.clientHeight < 24;
  };
  return (
    <pre ref={box} class="card code log" role="log" tabIndex={0} onScroll={onScroll}>
      {text.length === MOST_CHARACTERS && (
        <span class="muted">{"Earlier lines are in the project's logs folder.\n"}</span>
      )}
      {text || <span class="muted">{note}</span>}
    </pre>
  );
}
