// Debian's Chromium, through the playwright-core that ui/ has installed.
import { createRequire } from "node:module";

const { chromium } = createRequire(new URL("../../../ui/", import.meta.url))("playwright-core");

/** It can reach nothing but loopback. */
export function launch() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    args: [
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-domain-reliability",
      "--disable-sync",
      "--no-pings",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}
