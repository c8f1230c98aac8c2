// Times a page's loading, and its timeline's frames while it pans at three zooms.

import { drawn, examine } from "./browser.js";

await examine(process.argv.slice(2), async (page) => {
  await drawn(page);
  const usable_ms = await page.evaluate(() => performance.now());
  const pans = [];
  if (await page.$(".timeline")) {
    await page.focus(".timeline canvas");
    for (const halvings of [1, 6, 11]) {
      await page.keyboard.press("0");
      for (let done = 0; done < halvings; done++) await page.keyboard.press("+");
      const frames = await page.$eval(".timeline canvas", async (canvas) => {
        const times = [];
        for (let frame = 0, last = 0; frame <= 120; frame++) {
          canvas.dispatchEvent(
            new KeyboardEvent("keydown", { key: frame % 8 < 4 ? "ArrowRight" : "ArrowLeft" }),
          );
          const now = await new Promise(requestAnimationFrame);
          if (last) times.push(now - last);
          last = now;
        }
        return times.sort((a, b) => a - b);
      });
      pans.push({ zoom: 2 ** halvings, median_ms: frames[60], p95_ms: frames[114] });
    }
  }
  return { usable_ms, pans };
});
