import { useEffect, useState } from "preact/hooks";

export interface Theme {
  text: string;
  muted: string;
  line: string;
  strongLine: string;
  surface: string;
  sunken: string;
  series: string[];
  /** From low to high. */
  ramp: string[];
  /** The same for small marks, which must stand out even at the low end. */
  pointRamp: string[];
}

function readTheme(): Theme {
  const style = getComputedStyle(document.documentElement);
  const colour = (name: string): string => style.getPropertyValue(`--${name}`).trim();
  return {
    text: colour("text"),
    muted: colour("muted"),
    line: colour("line"),
    strongLine: colour("strong-line"),
    surface: colour("surface"),
    sunken: colour("sunken"),
    series: colour("series").split(/\s+/),
    pointRamp: colour("point-ramp").split(/\s+/),
    ramp: colour("ramp").split(/\s+/),
  };
}

/** The style sheet's colours, which follow the system's light or dark setting. */
export function useTheme(): Theme {
  const [theme, setTheme] = useState(readTheme);
  useEffect(() => {
    const dark = matchMedia("(prefers-color-scheme: dark)");
    const update = (): void => setTheme(readTheme());
    dark.addEventListener("change", update);
    return () => dark.removeEventListener("change", update);
  }, []);
  return theme;
}
