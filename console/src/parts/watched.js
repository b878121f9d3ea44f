// A record, which is read again for as long as its run or task goes on.

import { json } from "../api.js";
import { fill, loaded } from "../dom.js";

const PAUSE_MS = 1000;

/**
 * @param {string} what
 * @param {string} path
 * @param {(record: any) => import("../dom.js").Child} show
 */
export function watched(what, path, show) {
  /** @param {{status: string}} shown */
  const follow = async (shown) => {
    while (shown.status === "running") {
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      if (!place.isConnected) return;

      const latest = await json(path);
      if (JSON.stringify(latest) !== JSON.stringify(shown)) fill(place, show((shown = latest)));
    }
  };
  const place = loaded(what, async (fail) => {
    const record = await json(path);

    follow(record).catch(fail);
    return show(record);
  });

  return place;
}
