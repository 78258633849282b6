import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { formatRelative, formatTime } from "../data/time";

export function useNow(every = 1000): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), every);
    return () => clearInterval(timer);
  }, [every]);
  return Date.now();
}

export function Ago({ time }: { time: string }): VNode {
  return (
    <time dateTime={time} title={formatTime(time)}>
      {formatRelative(time, useNow())}
    </time>
  );
}
